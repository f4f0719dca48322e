// Gelu(x) = Relu(x) - a e / (1 + e),   with a = Min(|x|, 6) and e = Exp(a P(a^2))
//
// e / (1 + e) is the normal distribution's tail beyond a, and P is a polynomial. On the HTP, this
// form has less than half the error of the Gelu operator. The shorter x / (1 + Exp(-z)) does not
// serve: under provider 2.4 it gives wild values for x below -3.9, where the divisor is large.

#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

// Beyond this, Gelu is within 1e-8 of Relu.
constexpr float kTailEnd = 6;

// P for approximate="tanh", which is exact: -2 sqrt(2 / pi) (1 + 0.044715 a^2).
Value* TanhPolynomial(GraphBuilder& builder, Value* square) {
  return AddPolynomial(builder, std::array{-1.5957691F, -0.071354816F}, square);
}

// A minimax fit of P, with which Gelu is within 4e-6 of its definition by erf. The fit is in
// a^2 / 16, so that no coefficient is subnormal in fp16.
Value* ErfPolynomial(GraphBuilder& builder, Value* square) {
  constexpr std::array kFit = {-1.5956552F, -1.1670378F, 0.064244024F, 0.24958667F, -0.1458343F};
  return AddPolynomial(builder, kFit,
                       builder.Add("Mul", {square, builder.Scalar(square->type.dtype, 1.0F / 16)}));
}

bool ExpandGelu(Node& node, PassContext& context) {
  const auto standard = As<op::Gelu>(&node);
  if ((!standard && !As<op::ContribGelu>(&node)) || !IsActivationType(node.input(0)->type.dtype) ||
      IsBetweenPairs(node))
    return false;
  GraphBuilder builder = BuilderAfter(node, context);
  Value* x = node.input(0);
  const DType dtype = x->type.dtype;
  Value* a = builder.Add("Min", {builder.Add("Abs", {x}), builder.Scalar(dtype, kTailEnd)});
  Value* square = builder.Add("Mul", {a, a});
  Value* p = standard && standard->is_tanh() ? TanhPolynomial(builder, square)
                                             : ErfPolynomial(builder, square);
  Value* e = builder.Add("Exp", {builder.Add("Mul", {a, p})});
  Value* tail = builder.Add(
      "Div", {builder.Add("Mul", {a, e}), builder.Add("Add", {e, builder.Scalar(dtype, 1)})});
  ReplaceAndSweep(*node.output(), *builder.Add("Sub", {builder.Add("Relu", {x}), tail}));
  return true;
}

const Registered kPass({std::string(kGelu),
                        "For qnn: spells Gelu in a form that the HTP computes accurately",
                        {ForEachNode("", ExpandGelu)},
                        npuc::Stage::kFixed});

}  // namespace
}  // namespace npuc::qnn
