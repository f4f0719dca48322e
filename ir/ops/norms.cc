#include "ir/ops/norms.h"

#include "ir/ops/checks.h"

namespace npuc::op {
namespace {

Status RequireGainFits(const Value& x, const Value* gain) {
  const Dim width = x.type.dim(-1);
  return width.is_static() ? RequireElements(gain, width.size(), ToString(x.type)) : OkStatus();
}

}  // namespace

bool RmsNorm::is_over_last_axis() const {
  const int64_t axis = attributes().Int("axis", -1);
  return axis == -1 || (axis >= 0 && axis == x()->type.rank() - 1);
}

ResultTypes RmsNorm::Infer(const Node& node) {
  const RmsNorm norm(node);
  ABSL_RETURN_IF_ERROR(RequireOperands(node, RmsNorm::kInfo, {0, 1}));
  const Type& gain = norm.gain()->type;
  if (norm.is_over_last_axis() && gain.rank() == 1 && gain.dim(0) != Dim(1))
    ABSL_RETURN_IF_ERROR(RequireGainFits(*norm.x(), norm.gain()));
  return std::vector{norm.x()->type.As(norm.gain()->type.dtype)};
}

ResultTypes SkipRmsNorm::Infer(const Node& node) {
  const SkipRmsNorm norm(node);
  ABSL_RETURN_IF_ERROR(RequireOperands(node, SkipRmsNorm::kInfo, {0, 1, 2}));
  ABSL_RETURN_IF_ERROR(RequireSameDType(*norm.x(), norm.skip()));
  ABSL_RETURN_IF_ERROR(RequireGainFits(*norm.x(), norm.gain()));
  ABSL_RETURN_IF_ERROR(RequireGainFits(*norm.skip(), norm.gain()));
  const bool has_fixed_rows = norm.skip()->constant() && !norm.x()->type.dim(-2).is_static();
  if (norm.skip()->type.rank() == 1 || has_fixed_rows)
    return BadInput("its skip is ", ToString(norm.skip()->type), ", and has no row for each token");
  for (const Value* vector : std::span(node.inputs()).subspan(2)) {
    if (vector && vector->type.shape && vector->type.rank() != 1)
      return BadInput("'", vector->name(), "' is ", ToString(vector->type), ", and no vector");
    ABSL_RETURN_IF_ERROR(RequireGainFits(*norm.x(), vector));
  }
  // The skip input may be broadcast over the batch, so it does not tell the batch size.
  const Type& skip = norm.skip()->type;
  const Type type = norm.x()->type.FilledFrom(skip.dim(0) == Dim(1) ? skip.WithDim(0, {}) : skip);
  return std::vector<Type>{type, {}, {}, type};
}

}  // namespace npuc::op

namespace npuc {

std::vector<Value*> NormalizedInputs(const Node& node) {
  if (As<op::SkipRmsNorm>(&node) || As<op::SkipLayerNorm>(&node))
    return {node.input(0), node.input(1)};
  if (As<op::RmsNorm>(&node) || node.IsAnyOf({"RMSNormalization", "LayerNormalization"}))
    return {node.input(0)};
  return {};
}

}  // namespace npuc
