#include "ir/ops.h"

#include "ir/gelu_experts.h"

namespace npuc {
namespace {

// An operator with no definition has no trait.
const OpInfo& TraitsOf(const Node& node) {
  static constexpr OpInfo kNone{};
  const OpInfo* info = FindOp(node.op());
  return info ? *info : kNone;
}

}  // namespace

bool IsAttention(const Node& node) { return TraitsOf(node).is_attention; }

bool AppendsToCache(const Node& node) { return TraitsOf(node).present_key >= 0; }

Value* PresentOf(const Node& node, int half) {
  return node.output(TraitsOf(node).present_key + half);
}

bool IsCast(const Node& node) { return TraitsOf(node).is_cast; }

const Value* SkipCasts(const Value* value) {
  while (value && value->producer() && IsCast(*value->producer()))
    value = value->producer()->input(0);
  return value;
}

const Value* InputThroughCasts(const Value* value) {
  value = SkipCasts(value);
  return value && value->kind() == Value::Kind::kInput ? value : nullptr;
}

const Value* OutputThroughCasts(const Value* value) {
  if (!value || value->IsGraphOutput()) return value;
  for (const Use& use : value->uses()) {
    if (!IsCast(*use.node)) continue;
    if (const Value* output = OutputThroughCasts(use.node->output())) return output;
  }
  return nullptr;
}

std::optional<float> ScalarOf(const Value* value) {
  const auto data = value ? value->constant() : std::nullopt;
  const auto values = data && data->element_count() == 1 ? data->SmallFloats() : std::nullopt;
  return values ? std::optional(values->front()) : std::nullopt;
}

int64_t MatMulWeightCount(const Node& node) {
  if (node.Is({"", "Scan"})) return WeightsOfScannedExperts(node);
  const auto count = TraitsOf(node).count_weights;
  return count ? count(node) : 0;
}

int NormsIn(OpName op) {
  if (const OpInfo* info = FindOp(op)) return info->norms;
  return op.type.ends_with("Normalization") ? 1 : 0;
}

}  // namespace npuc
