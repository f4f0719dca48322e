#include "passes/lower/scope.h"

#include <algorithm>
#include <ranges>

#include "ir/ops/recurrent.h"

namespace npuc {
namespace {

using op::Gqa;

bool IsPresent(const Value* value) {
  value = SkipCasts(value);
  const Node* node = value ? value->producer() : nullptr;
  return node && (As<Gqa>(node) || op::StateSlots::Of(*node)) && value->index() > 0;
}

// A runtime keeps one copy of a shared cache, so an earlier layer must append the same to it.
Status CheckSharing(const Gqa& gqa) {
  const auto is_owner = [&](const Use& use) {
    const auto other = As<Gqa>(use.node);
    const auto is_same = [&](int slot) { return other->input(slot) == gqa.input(slot); };
    return other && !other->shares_cache() && use.node->IsBefore(gqa.node()) &&
           std::ranges::all_of(std::views::iota(int{Gqa::kKey}, int{Gqa::kKeyLengths}), is_same);
  };
  return std::ranges::any_of(gqa.input(Gqa::kPastKey)->uses(), is_owner)
             ? OkStatus()
             : BadInput("it shares another layer's KV cache, but not that layer's keys and values");
}

}  // namespace

Status CheckFixedStates(const Graph& graph, std::string_view why_none) {
  const std::vector<State> states = StatesOf(graph);
  for (const auto& [kind, part] : {std::pair{StateKind::kRecurrent, "linear attention"},
                                   {StateKind::kConvolution, "a convolution"}}) {
    for (const State& state : states) {
      if (state.kind != kind) continue;
      if (!why_none.empty()) return BadInput("it has ", part, ", and ", why_none);
      const Node* writer = SkipCasts(state.present)->producer();
      const auto slots = writer ? op::StateSlots::Of(*writer) : std::nullopt;
      if (!slots || SkipCasts(writer->input(slots->past)) != state.past)
        return BadInput("it has ", part,
                        " in operators that npuc does not know as one, with the state '",
                        state.past->name(), "'");
    }
  }
  return OkStatus();
}

StatusOr<Value*> FindLogits(const Graph& graph) {
  if (Value* logits = PortOf(graph, Port::kLogits)) return logits;
  std::vector<Value*> results = graph.outputs();
  std::erase_if(results, IsPresent);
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
  if (gqa.shares_cache()) return CheckSharing(gqa);
  for (const int half : {0, 1}) {
    const Value* past = gqa.input(Gqa::kPastKey + half);
    const Value* present = gqa.node().output(Gqa::kPresentKey + half);
    if (!past || !present) return BadInput("it has no KV cache");
    if (!InputThroughCasts(past))
      return BadInput("its cache '", past->name(), "' is computed, and no input of the graph");
    if (!OutputThroughCasts(present))
      return BadInput("its cache '", present->name(), "' does not leave the graph unchanged");
    const Port from = InputThroughCasts(past)->port;
    if (from.role == Port::kState && from != OutputThroughCasts(present)->port) {
      const std::vector<State> states = StatesOf(*past->graph());
      const auto fed = std::ranges::find(states, InputThroughCasts(past), &State::past);
      return BadInput("its cache '", past->name(), "' becomes '", present->name(),
                      "', but a runtime feeds it from '",
                      fed == states.end() ? "another output" : fed->present->name(), "'");
    }
  }
  return OkStatus();
}

Status CheckAttention(const Gqa& gqa, bool takes_sinks) {
  for (int slot = Gqa::kAttentionBias; slot < std::ssize(Gqa::kInfo.inputs); ++slot) {
    if (gqa.input(slot) && (slot != Gqa::kHeadSink || !takes_sinks))
      return BadInput("it has a ", Gqa::kInfo.inputs[slot]);
  }
  if (!gqa.has_agreed_meaning())
    return BadInput("its window, softcap or rotation has a value with no agreed meaning");
  ABSL_RETURN_IF_ERROR(CheckCache(gqa));
  return gqa.head_size() > 0 ? OkStatus() : BadInput("its head size is not known");
}

}  // namespace npuc
