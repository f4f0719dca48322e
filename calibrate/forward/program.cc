#include "calibrate/forward/program.h"

#include <algorithm>
#include <set>

#include "calibrate/forward/mixture.h"
#include "exec/accuracy.h"
#include "exec/bands.h"
#include "exec/experts.h"
#include "exec/generation.h"
#include "ir/extract.h"
#include "ir/ops.h"
#include "support/parallel.h"

namespace npuc {
namespace {

// Every matmul or mixture of experts that may be quantized is a segment of its own.
constexpr SegmentSizes kAtEachMatMul{.banded = 64, .by_expert = 0};
// A session with more weights than this is opened anew for each run.
constexpr uint64_t kLargestKeptSession = 8 * kMiB;

std::optional<Tensor> FloatOperand(const Node& node, std::string_view type, int slot) {
  auto data = node.IsAnyOf({type}) ? node.input(slot)->constant() : std::nullopt;
  return data && data->dtype() == DType::kFloat32 ? data : std::nullopt;
}

// Each frame has a thread to itself, so that its results do not depend on the other frames.
StatusOr<std::vector<Array>> RunStockExperts(const Model& model, const Node& node,
                                             std::span<const Array* const> rows,
                                             std::span<const Array* const> logits, int threads) {
  std::vector<Array> results(rows.size());
  ABSL_RETURN_IF_ERROR(ParallelFor(rows.size(), threads, [&](size_t i) -> Status {
    ABSL_ASSIGN_OR_RETURN(std::vector<Array> own,
                          RunByExpert(model, node, rows.subspan(i, 1), logits.subspan(i, 1), 1));
    results[i] = std::move(own[0]);
    return OkStatus();
  }));
  return results;
}

}  // namespace

Program::Program(const Model& model, int64_t positions, std::span<const std::string> watched,
                 int threads)
    : model_(CopyInFp32(model)), threads_(threads) {
  FitRotaryTables(*model_.graph, positions);
  const std::set<std::string_view> names(watched.begin(), watched.end());
  std::vector<Value*> wanted = graph().outputs();
  for (const Node* node : graph().nodes()) {
    std::ranges::copy_if(node->outputs(), std::back_inserter(wanted), [&](const Value* value) {
      return value && names.contains(value->name());
    });
  }
  for (Segment& segment : PlanSegments(model_, {}, wanted, kAtEachMatMul)) {
    for (const Value* input : segment.inputs) last_readers_[input->name()] = steps_.size();
    steps_.push_back({std::move(segment)});
  }
}

int64_t Program::weight_count(size_t step) const {
  const Node* node = segment(step).banded;
  if (!node) return 0;
  const std::optional<Mixture> mixture = Mixture::Of(*node);
  const int64_t all = MatMulWeightCount(*node);
  return mixture ? all / mixture->count() * mixture->chosen() : all;
}

bool Program::IsReadFrom(size_t step, const std::string& name) const {
  const auto last = last_readers_.find(name);
  return last != last_readers_.end() && last->second >= step;
}

StatusOr<Arrays> Program::FirstFrame(std::vector<int64_t> tokens) const {
  const size_t count = tokens.size();
  ABSL_ASSIGN_OR_RETURN(Steps steps, StepsOf(graph(), {std::move(tokens), count}));
  for (const CarriedState& state : steps.states) {
    ABSL_ASSIGN_OR_RETURN(steps.feeds[0][state.past], Array::Read(state.first));
  }
  return std::move(steps.feeds[0]);
}

Status Program::Run(size_t step, std::span<Arrays> frames, const std::optional<Tensor>& weights) {
  const Segment& own = segment(step);
  ABSL_RETURN_IF_ERROR(own.banded ? RunAlone(own, frames, weights)
                                  : RunSession(steps_[step], frames));
  for (const Value* input : own.inputs) {
    if (IsReadFrom(step + 1, input->name()) || input->IsGraphOutput()) continue;
    for (Arrays& frame : frames) frame.erase(input->name());
  }
  return OkStatus();
}

Status Program::RunSession(Step& step, std::span<Arrays> frames) {
  const Segment& segment = step.segment;
  bool is_kept = true;
  if (!step.session) {
    Model part = Extract(model_, segment.inputs, segment.outputs);
    for (size_t i = 0; i < segment.inputs.size(); ++i) {
      const Value& input = *segment.inputs[i];
      if (input.initializer() && !shared_.contains(input.name())) {
        ABSL_ASSIGN_OR_RETURN(shared_[input.name()], Array::Read(*input.initializer()));
      }
      // A runtime does not hold a value between two nodes to its declared shape.
      if (input.producer()) part.graph->inputs()[i]->type = {frames[0][input.name()].dtype};
    }
    uint64_t bytes = 0;
    for (const Value* own : part.graph->initializers()) bytes += own->initializer()->byte_size();
    is_kept = bytes <= kLargestKeptSession;
    ABSL_ASSIGN_OR_RETURN(step.session,
                          Session::Open(std::move(part), {.threads = threads_, .is_serial = true}));
  }
  ABSL_RETURN_IF_ERROR(ParallelFor(frames.size(), threads_, [&](size_t i) -> Status {
    Feeds feeds;
    for (const Value* input : segment.inputs) {
      const Arrays& home = input->initializer() ? shared_ : frames[i];
      if (const auto found = home.find(input->name()); found != home.end())
        feeds[input->name()] = &found->second;
    }
    ABSL_ASSIGN_OR_RETURN(Arrays outputs, step.session->Run(feeds));
    frames[i].merge(outputs);
    return OkStatus();
  }));
  if (!is_kept) step.session.reset();
  return OkStatus();
}

Status Program::RunAlone(const Segment& segment, std::span<Arrays> frames,
                         const std::optional<Tensor>& weights) const {
  const Node& node = *segment.banded;
  const auto operands = [&](int slot) {
    std::vector<const Array*> arrays;
    for (Arrays& frame : frames) arrays.push_back(&frame[segment.inputs[slot]->name()]);
    return arrays;
  };
  const std::vector<const Array*> inputs = operands(0);
  // Sessions for bands would be opened anew for each token that is sampled.
  StatusOr<std::vector<Array>> results;
  if (const std::optional<Tensor> matrix = FloatOperand(node, "MatMul", 1)) {
    results = Products(inputs, weights.value_or(*matrix), threads_);
  } else if (const std::optional<Tensor> table = FloatOperand(node, "Gather", 0)) {
    results = LookUp(inputs, weights.value_or(*table));
  } else if (const std::optional<Mixture> mixture = Mixture::Of(node)) {
    results = mixture->Run(inputs, operands(1), threads_);
  } else if (CanRunByExpert(node)) {
    results = RunStockExperts(model_, node, inputs, operands(1), threads_);
  } else {
    results = RunInBands(model_, node, inputs, threads_);
  }
  ABSL_RETURN_IF_ERROR(Within(results.status(), Describe(node)));
  for (size_t i = 0; i < frames.size(); ++i)
    frames[i][node.output()->name()] = std::move((*results)[i]);
  return OkStatus();
}

}  // namespace npuc
