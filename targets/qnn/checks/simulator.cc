#include "targets/qnn/checks/simulator.h"

#include "exec/accuracy.h"
#include "ir/extract.h"
#include "ir/ops.h"
#include "passes/utils/experts.h"
#include "support/os/process.h"
#include "support/paths.h"
#include "targets/qnn/provider.h"
#include "validate/runs/check_logits.h"

namespace npuc::qnn {
namespace {

// The CPU's run is exact to fp32, and the NPU's operators round several times each.
constexpr double kMargin = 2;

// The prompt on which the bundle was compared with its source, or else a seeded one.
Prompt PromptFor(const Bundle& bundle, const CompareOptions& options,
                 const Validation& validation) {
  if (const auto& replay = validation.replay) return {replay->tokens, replay->prefill};
  const int64_t count =
      std::min<int64_t>(options.prefill + options.decode, bundle.manifest.options.max_seq_len);
  return {SeededTokens(count, VocabularySize(*bundle.model().graph), options.seed),
          static_cast<size_t>(std::min<int64_t>(options.prefill, count))};
}

// The embeddings, but for their copies of the states.
Model WithoutStates(const Model& embeddings) {
  std::vector<Value*> outputs = embeddings.graph->outputs();
  std::erase_if(outputs, [](const Value* each) { return each->name().starts_with(kCopyPrefix); });
  return Extract(embeddings, {}, outputs);
}

// The states that a part updates, under the names by which it reads them.
std::vector<CarriedState> StatesIn(const Graph& part, std::vector<CarriedState> states) {
  std::erase_if(states, [&](const CarriedState& state) {
    return std::ranges::count(part.outputs(), state.present, &Value::name) == 0;
  });
  for (CarriedState& state : states) {
    if (!InputNamed(part, state.past)) state.past.insert(0, kCopyPrefix);
  }
  return states;
}

// A layer that shares a KV cache sees only the positions up to its own, so the last step's cache
// serves every step.
Status PassOnSharedCaches(std::span<const CarriedState> caches, std::span<const StageModel> later,
                          Trace& steps) {
  for (const CarriedState& cache : caches) {
    const auto reads = [&](const StageModel& each) {
      return InputNamed(*each.model.graph, cache.past) != nullptr;
    };
    if (std::ranges::none_of(later, reads)) continue;
    ABSL_ASSIGN_OR_RETURN(const Array last, Array::Read(cache.first));
    for (Arrays& step : steps) step[cache.past] = last;
  }
  return OkStatus();
}

// Takes every step through one model before the next is loaded, so one is in memory at a time.
class Simulation {
 public:
  Simulation(const Bundle& bundle, const fs::path& library, const CompareOptions& options)
      : bundle_(bundle), library_(library), options_(options) {}

  bool runs_binaries() const {
    return bundle_.layout.is_prepared && !bundle_.layout.shares_binaries;
  }

  StatusOr<Array> Logits(const Prompt& prompt) {
    const int64_t capacity = bundle_.manifest.options.max_seq_len;
    ABSL_ASSIGN_OR_RETURN(Schedule schedule,
                          bundle_.convention->CallsFor(*bundle_.model().graph, prompt, capacity));
    Trace& steps = schedule.steps.feeds;
    const size_t windows = steps.size() - (prompt.tokens.size() - prompt.prefill);
    const std::span<const StageModel> models = bundle_.models;
    const int parts = bundle_.layout.parts;
    ABSL_ASSIGN_OR_RETURN(const std::vector<CarriedState> states,
                          ZeroStates(*bundle_.model().graph, capacity));
    ABSL_RETURN_IF_ERROR(RunOnCpu(WithoutStates(models.front().model), steps));
    for (int part = 0; part < parts; ++part) {
      options_.Report("simulating", part, parts);
      std::vector<CarriedState> own = StatesIn(*models[1 + part].model.graph, states);
      ABSL_RETURN_IF_ERROR(RunOnNpu(models[1 + part].stage, std::span(steps).first(windows), own));
      ABSL_RETURN_IF_ERROR(
          RunOnNpu(models[1 + parts + part].stage, std::span(steps).subspan(windows), own));
      ABSL_RETURN_IF_ERROR(
          PassOnSharedCaches(own, models.subspan(2 + part, parts - part - 1), steps));
    }
    ABSL_RETURN_IF_ERROR(RunOnCpu(models.back().model, steps));
    return RealLogits(std::move(steps), schedule.rows);
  }

 private:
  // The head does not round its input here, so that all of the error is the NPU's.
  Status RunOnCpu(const Model& model, Trace& steps) const {
    ABSL_ASSIGN_OR_RETURN(steps, RunSteps(CopyWithExactActivations(model), {steps},
                                          {.setup = {.threads = options_.threads}}));
    return OkStatus();
  }

  // Adds the model's outputs to each step, and leaves the caches as the last step does.
  Status RunOnNpu(const Stage& stage, std::span<Arrays> steps,
                  std::vector<CarriedState>& caches) const {
    if (steps.empty()) return OkStatus();
    const MutedStream muted(Stream::kOutput);
    const std::string name = runs_binaries() ? stage.prepared_file() : stage.file();
    ABSL_ASSIGN_OR_RETURN(const fs::path file, ResolveInside(bundle_.folder, name));
    ABSL_ASSIGN_OR_RETURN(const Session session,
                          Within(Session::Open(file, SetupFor(library_, bundle_.folder,
                                                              bundle_.layout, runs_binaries())),
                                 name));
    ABSL_ASSIGN_OR_RETURN(Trace results,
                          Within(RunSteps(session, {{steps.begin(), steps.end()}, caches}), name));
    for (CarriedState& cache : caches) {
      Array last = std::exchange(results.back()[cache.present], {});
      if (last.dtype != cache.first.dtype() || last.dims != cache.first.dims())
        return BadInput(name, " gives no ", cache.present);
      cache.first = Tensor::FromBytes(last.dtype, last.dims, std::move(last.bytes));
    }
    std::ranges::move(results, steps.begin());
    return OkStatus();
  }

  const Bundle& bundle_;
  const fs::path& library_;
  const CompareOptions& options_;
};

}  // namespace

Status CheckOnSimulator(const Bundle& bundle, const fs::path& library,
                        const CompareOptions& options, Validation& validation) {
  const Prompt prompt = PromptFor(bundle, options, validation);
  Simulation simulation(bundle, library, options);
  const StatusOr<Array> expected =
      LogitsOf(CopyInFp32(bundle.model()), prompt.tokens, options.ForRun("running the bundle"),
               *bundle.convention);
  const StatusOr<Array> actual = expected.ok() ? simulation.Logits(prompt) : expected;
  if (!actual.ok()) return validation.RecordUnfinished("simulator", actual.status());

  LogitErrors errors{
      .is_median = HasExperts(*bundle.model().graph),
      .tolerance = options.max_error.value_or(kMargin * Fp16Tolerance(bundle.layers))};
  const std::string name = kLogitsName;
  CheckResult check = CheckLogits({{{name, *expected}}}, {{{name, *actual}}}, {&name, 1}, errors);
  check.name = "simulator";
  check.summary = StrCat(simulation.runs_binaries() ? "the prepared binaries" : "the plain models",
                         " ran on Qualcomm's simulator, not on an NPU: ", check.summary);
  validation.checks.push_back(std::move(check));
  if (bundle.layout.shares_binaries)
    validation.notes.emplace_back(
        "the shared binaries were not run, since they crash the simulator");
  return OkStatus();
}

}  // namespace npuc::qnn
