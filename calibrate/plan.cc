#include "calibrate/plan.h"

#include <algorithm>
#include <set>

#include "passes/utils/matrices.h"

namespace npuc {
namespace {

using MatMuls = std::span<const CalibratedMatMul>;

// Each input in a sweep has a Hessian in memory.
constexpr size_t kMostInputsInSweep = 4;

// In the order in which they become known.
std::vector<SharedInput> FindInputs(const Program& program, MatMuls all) {
  std::map<std::string_view, size_t> known_before;
  for (size_t step = 0; step < program.size(); ++step) {
    for (const Value* output : program.segment(step).outputs)
      known_before[output->name()] = step + 1;
  }
  std::map<std::tuple<size_t, std::string, int64_t>, std::vector<size_t>> readers;
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string& name = all[i].node->input(0)->name();
    readers[{known_before[name], name, MatrixOf(*all[i].node)->floats.dims()[0]}].push_back(i);
  }
  std::vector<SharedInput> inputs;
  for (auto& [key, matmuls] : readers) {
    const auto& [step, name, channels] = key;
    const Value& tensor = *all[matmuls[0]].node->input(0);
    inputs.push_back({{name, channels, step}, std::move(matmuls), ChannelFold::Of(tensor)});
  }
  return inputs;
}

// Whether the input's channel scales change no matrices but those that the sweep is yet to solve.
bool FoldsWithin(const Sweep& sweep, const SharedInput& input, const CalibrationJob& job) {
  std::set<const Node*> unsolved(job.others.begin(), job.others.end());
  for (const SharedInput& other : sweep.inputs) {
    for (const size_t index : other.matmuls) unsolved.insert(job.matmuls[index].node);
  }
  for (const size_t index : input.matmuls) unsolved.insert(job.matmuls[index].node);
  return input.fold && input.fold->ChangesOnly(unsolved);
}

// A mixture joins the first sweep that reaches its step.
void PlanMixtures(const Program& program, std::span<const Node* const> mixtures,
                  std::vector<Sweep>& sweeps) {
  std::map<std::string_view, size_t> steps;
  for (size_t step = 0; step < program.size(); ++step) {
    if (const Node* node = program.segment(step).banded) steps[node->name] = step;
  }
  for (size_t index = 0; index < mixtures.size(); ++index) {
    const auto found = steps.find(mixtures[index]->name);
    const auto step = found == steps.end() ? std::nullopt : std::optional(found->second);
    auto sweep = std::ranges::lower_bound(sweeps, step.value_or(0), {}, &Sweep::end);
    if (sweep == sweeps.end()) sweep = sweeps.insert(sweep, {.end = step.value_or(0)});
    sweep->mixtures.push_back({index, step});
  }
}

}  // namespace

// An input joins the sweep before it if it is too wide to keep, or scales a matrix there.
std::vector<Sweep> PlanSweeps(const Program& program, const CalibrationJob& job) {
  std::vector<Sweep> sweeps;
  for (SharedInput& input : FindInputs(program, job.matmuls)) {
    if (!sweeps.empty()) sweeps.back().end = input.step;
    const bool joins = !sweeps.empty() && sweeps.back().inputs.size() < kMostInputsInSweep &&
                       (input.channels > sweeps.back().inputs[0].channels ||
                        (FoldsWithin(sweeps.back(), input, job) && !FoldsWithin({}, input, job)));
    Sweep& sweep = joins ? sweeps.back() : sweeps.emplace_back();
    if (!FoldsWithin(sweep, input, job)) input.fold.reset();
    sweep.end = input.step;
    sweep.cost += input.channels * input.channels / 2;
    sweep.inputs.push_back(std::move(input));
  }
  PlanMixtures(program, job.mixtures, sweeps);
  size_t step = 0;
  for (Sweep& sweep : sweeps) {
    for (; step < sweep.end; ++step) sweep.cost += program.weight_count(step);
  }
  return sweeps;
}

}  // namespace npuc
