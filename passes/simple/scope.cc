#include "passes/simple/scope.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

namespace npuc {
namespace {

using op::Gqa;

bool IsPresent(const Value* value) {
  while (value && value->producer() && IsCast(*value->producer()))
    value = value->producer()->input(0);
  return value && As<Gqa>(value->producer()) && value->index() > 0;
}

}  // namespace

Status CheckNoOtherStates(const Graph& graph) {
  for (const auto& [suffix, part] :
       {std::pair{".recurrent", "linear attention"}, {".conv", "a convolution"}}) {
    const auto found = std::ranges::find_if(
        graph.inputs(), [&](const Value* input) { return input->name().ends_with(suffix); });
    if (found != graph.inputs().end())
      return BadInput("it has ", part, ", whose state '", (*found)->name(), "' is no KV cache");
  }
  return OkStatus();
}

const Value* PresentNamedAfter(const Value& input) {
  const std::string name =
      absl::StrReplaceAll(input.name(), {{"past_key_values", "present"}, {"past", "present"}});
  const std::vector<Value*>& outputs = input.graph()->outputs();
  const auto found = std::ranges::find(outputs, name, &Value::name);
  return name == input.name() || found == outputs.end() ? nullptr : *found;
}

StatusOr<Value*> FindLogits(const Graph& graph) {
  std::vector<Value*> results = graph.outputs();
  std::erase_if(results, IsPresent);
  const auto named = std::ranges::find(results, "logits", &Value::name);
  if (named != results.end()) return *named;
  if (results.size() == 1) return results[0];
  return BadInput("none of its outputs is named 'logits', and ", results.size(),
                  " are no KV cache");
}

bool KeepOnly(Value& logits, Graph& graph) {
  std::vector<Value*> kept = graph.outputs();
  const size_t dropped = std::erase_if(
      kept, [&](const Value* output) { return output != &logits && !IsPresent(output); });
  graph.SetOutputs(kept);
  graph.EraseUnread(graph.nodes());
  return dropped > 0;
}

Status CheckCache(const Gqa& gqa) {
  if (gqa.borrows_cache()) return BadInput("it reads another layer's KV cache");
  for (const int half : {0, 1}) {
    const Value* past = gqa.input(Gqa::kPastKey + half);
    const Value* present = gqa.node().output(Gqa::kPresentKey + half);
    if (!past || !present) return BadInput("it has no KV cache");
    if (!InputBehindCasts(past))
      return BadInput("its cache '", past->name(), "' is computed, and no input of the graph");
    if (present->uses().empty() && past->uses().size() > 1)
      return BadInput("it shares another layer's KV cache");
    if (!OutputBehindCasts(present))
      return BadInput("its cache '", present->name(), "' does not leave the graph unchanged");
    const Value* named = PresentNamedAfter(*InputBehindCasts(past));
    if (named && named != OutputBehindCasts(present)) {
      return BadInput("its cache '", past->name(), "' becomes '", present->name(),
                      "', but a runtime feeds it from '", named->name(), "'");
    }
  }
  return OkStatus();
}

Status CheckAttention(const Gqa& gqa) {
  for (int slot = Gqa::kAttentionBias; slot < std::ssize(Gqa::kInfo.inputs); ++slot) {
    if (gqa.input(slot)) return BadInput("it has a ", Gqa::kInfo.inputs[slot]);
  }
  if (!gqa.has_agreed_meaning())
    return BadInput("its window, softcap or rotation has a value with no agreed meaning");
  ABSL_RETURN_IF_ERROR(CheckCache(gqa));
  return gqa.head_size() > 0 ? OkStatus() : BadInput("its head size is not known");
}

}  // namespace npuc
