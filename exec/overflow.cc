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

}  // namespace

OverflowWatch::OverflowWatch(Model& model) {
  std::vector<Value*> peaks;
  for (Value* value : ValuesToWatch(*model.graph)) {
    nodes_.push_back(value->producer()->name);
    GraphBuilder builder(model, value->producer()->next(), "npuc.peak");
    Value* peak = builder.Add("ReduceMax", {builder.Add("Abs", {value})}, {{"keepdims", 0}});
    peaks.push_back(builder.Reshape(peak, {1}));
  }
  if (peaks.empty()) return;
  Value* all = GraphBuilder(model, model.graph->return_node(), "npuc.peaks")
                   .Add("Concat", peaks, {{"axis", 0}});
  model.graph->Rename(*all, kOutput);
  model.graph->AddOutput(*all);
}

void OverflowWatch::See(const Arrays& outputs) {
  if (finding_ || !is_watching()) return;
  const std::vector<float> peaks = outputs.at(kOutput).Floats();
  const auto first = std::ranges::find_if(peaks, [](float peak) { return peak > kLargestFp16; });
  if (first == peaks.end()) return;
  finding_ = absl::StrFormat(
      "%s gives %.5g, which overflows the NPU's fp16, so the device would compute nonsense",
      nodes_[first - peaks.begin()], *first);
}

std::optional<std::string> OverflowWatch::TakeFinding() { return std::exchange(finding_, {}); }

}  // namespace npuc
