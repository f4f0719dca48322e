#include "ir/analysis/evaluate.h"

namespace npuc {

int NormalizedAxis(int64_t axis, int rank) {
  return axis < -rank || axis >= rank ? -1 : static_cast<int>(axis < 0 ? axis + rank : axis);
}

Ints Evaluation::integers(size_t slot, std::string_view attribute) const {
  if (const Dense* given = input(slot)) return given->integers();
  const Ints* given = node.attributes.Get<Ints>(attribute);
  return given ? *given : Ints();
}

int Evaluation::axis(int64_t fallback) const {
  return NormalizedAxis(node.attributes.Int("axis", fallback), inputs[0]->rank());
}

bool CanEvaluate(const Node& node) {
  return node.input(0) && (FindMovementKernel(node) || FindArithmeticKernel(node));
}

std::optional<Dense> Evaluate(const Evaluation& evaluation) {
  if (!CanEvaluate(evaluation.node) || !Dense::CanHold(evaluation.dtype)) return std::nullopt;
  const Kernel move = FindMovementKernel(evaluation.node);
  Elements elements = (move ? move : FindArithmeticKernel(evaluation.node))(evaluation);
  if (!elements || std::ssize(*elements) != ElementCount(evaluation.dims)) return std::nullopt;
  if (!move) {
    for (double& element : *elements) {
      const std::optional<double> rounded = RoundedTo(evaluation.dtype, element);
      if (!rounded) return std::nullopt;
      element = *rounded;
    }
  }
  return Dense{evaluation.dtype, evaluation.dims, *std::move(elements)};
}

}  // namespace npuc
