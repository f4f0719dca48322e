#include "exec/overflow.h"

#include <absl/container/linked_hash_set.h>
#include <absl/strings/str_format.h>

#include "ir/builder.h"
#include "ir/ops.h"
#include "passes/utils/matrices.h"
#include "support/half.h"

namespace npuc {
namespace {

// A sum counts if it adds a watched value, which leaves out the masked scores of attention.
std::vector<Value*> ValuesToWatch(const Graph& graph) {
  absl::linked_hash_set<Value*> values;
  const auto is_watched = [&](Value* value) { return values.contains(value); };
  for (const Node* node : graph.nodes()) {
    if (MatMulWeightCount(*node) > 0) {
      values.insert({node->input(0), node->output()});
    } else if (As<op::Add>(node) && std::ranges::any_of(node->inputs(), is_watched)) {
      values.insert(node->output());
    } else if (!NormalizedInputs(*node).empty()) {
      values.insert({node->input(0), node->output(), node->output(op::SkipRmsNorm::kSum)});
    }
  }
  std::vector<Value*> watched;
  std::ranges::copy_if(values, std::back_inserter(watched), [](const Value* value) {
    return value && value->producer() && value->type.dtype == DType::kFloat32;
  });
  return watched;
}

float MiddleOf(PairGrid grid) { return (grid.least() + grid.greatest()) / 2; }

}  // namespace

OverflowWatch::OverflowWatch(Model& model) {
  std::vector<Value*> peaks;
  const auto watch = [&](Value* value, Node* position, std::optional<PairGrid> grid) {
    watched_.push_back({value->producer() ? value->producer()->name : value->name(), grid});
    GraphBuilder builder(model, position, "npuc.peak");
    if (grid)
      value = builder.Add("Sub", {builder.Cast(value, DType::kFloat32),
                                  builder.Scalar(DType::kFloat32, MiddleOf(*grid))});
    Value* peak = builder.Add("ReduceMax", {builder.Add("Abs", {value})}, {{"keepdims", 0}});
    peaks.push_back(builder.Reshape(peak, {1}));
  };
  const std::vector<Pair> pairs = PairsOf(*model.graph);
  for (Value* value : ValuesToWatch(*model.graph)) watch(value, value->producer()->next(), {});
  for (const Pair& pair : pairs) watch(pair.input(), pair.quantize, pair.grid);
  if (peaks.empty()) return;
  Value* all = GraphBuilder(model, model.graph->return_node(), "npuc.peaks")
                   .Add("Concat", peaks, {{"axis", 0}});
  model.graph->Rename(*all, kOutput);
  model.graph->AddOutput(*all);
}

void OverflowWatch::See(const Arrays& outputs) {
  if (finding_ || watched_.empty()) return;
  const std::vector<float> peaks = outputs.at(kOutput).Floats();
  for (size_t i = 0; i < peaks.size() && !finding_; ++i) {
    const auto& [node, grid] = watched_[i];
    if (!grid && peaks[i] > kLargestFp16) {
      finding_ = absl::StrFormat(
          "%s gives %.5g, which overflows the NPU's fp16, so the device would compute nonsense",
          node, peaks[i]);
    } else if (const float excess = grid ? peaks[i] - (grid->greatest() - MiddleOf(*grid)) : 0;
               grid && excess > 2 * grid->scale) {
      finding_ = absl::StrFormat(
          "the result of %s is clipped: it goes %.3g beyond its range of %.3g to %.3g; compile "
          "with --calibration-text, and a text like this one",
          node, excess, grid->least(), grid->greatest());
    }
  }
}

std::vector<Observer> OverflowWatch::Observers() {
  if (watched_.empty()) return {};
  return {{{kOutput}, [this](const Trace& trace) {
             for (const Arrays& step : trace) See(step);
             return OkStatus();
           }}};
}

std::optional<std::string> OverflowWatch::TakeFinding() { return std::exchange(finding_, {}); }

}  // namespace npuc
