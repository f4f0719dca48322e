// The activations, beside Gelu, that the HTP computes badly.
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

// Softplus(x) = Relu(x) + 2 atanh(z) = Relu(x) + 2 z + 2 z^3 / 3 + 2 z^5 / 5 + ...
//
// with z = t / (t + 2) and t = Exp(-|x|). The HTP's own Softplus is 7% too high at -2, and it gives
// the decays and the step sizes, whose errors add up from token to token.
bool ExpandSoftplus(Node& node, PassContext& context) {
  Value* x = node.input(0);
  if (!IsActivationType(x->type.dtype)) return false;
  GraphBuilder builder = BuilderAfter(node, context);
  Value* t = builder.Add("Exp", {builder.Add("Neg", {builder.Add("Abs", {x})})});
  Value* z = builder.Add("Div", {t, builder.Add("Add", {t, builder.Scalar(x->type.dtype, 2)})});
  // A fit for z up to 1/3, within 2e-7 of the series.
  constexpr std::array kSeries = {1.9999997F, 0.66675968F, 0.39590134F, 0.34222643F};
  Value* tail =
      builder.Add("Mul", {z, AddPolynomial(builder, kSeries, builder.Add("Mul", {z, z}))});
  ReplaceAndSweep(*node.output(), *builder.Add("Add", {builder.Add("Relu", {x}), tail}));
  return true;
}

// The HTP's Exp gives wild values somewhere below -40, where a strong decay or a mask takes it.
bool BoundExp(Node& node, PassContext& context) {
  constexpr float kLeast = -30;
  Value* x = node.input(0);
  if (!IsActivationType(x->type.dtype)) return false;
  GraphBuilder builder(context.model(), &node, node.name, {node.origin.layer, context.pass_name()});
  node.SetInput(0, builder.Add("Max", {x, builder.Scalar(x->type.dtype, kLeast)}));
  return true;
}

// Sigmoid(x) = (1 + Tanh(h)) / 2, and x Sigmoid(x) = h + h Tanh(h), with h = x / 2
//
// For one token, the HTP's Sigmoid is ten times as coarse as its Tanh. And a Split after its SiLU,
// as a recurrent layer has, then gives a wrong first part.
bool ExpandSigmoid(Node& sigmoid, PassContext& context) {
  Value* x = sigmoid.input(0);
  if (!IsActivationType(x->type.dtype) || IsBetweenPairs(sigmoid)) return false;
  const Node* reader = SoleReader(*sigmoid.output());
  const bool is_silu = As<op::Mul>(reader) && std::ranges::count(reader->inputs(), x) == 1;
  const Node& last = is_silu ? *reader : sigmoid;
  GraphBuilder builder = BuilderAfter(last, context);
  Value* one_half = builder.Scalar(x->type.dtype, 0.5F);
  Value* h = builder.Add("Mul", {x, one_half});
  Value* factor = is_silu ? h : one_half;
  Value* odd = builder.Add("Mul", {builder.Add("Tanh", {h}), factor});
  ReplaceAndSweep(*last.output(), *builder.Add("Add", {odd, factor}));
  return true;
}

const Registered kPass(
    {std::string(kActivations),
     "For qnn: spells Softplus, Exp and Sigmoid in forms that the HTP gets right",
     {ForEach("softplus", {"", "Softplus"}, ExpandSoftplus), ForEach("exp", {"", "Exp"}, BoundExp),
      ForEach("sigmoid", op::Sigmoid::kInfo.name, ExpandSigmoid)},
     npuc::Stage::kFixed});

}  // namespace
}  // namespace npuc::qnn
