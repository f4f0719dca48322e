// Softplus(x) = Relu(x) + 2 atanh(z) = Relu(x) + 2 z + 2 z^3 / 3 + 2 z^5 / 5 + ...
//
// with z = t / (t + 2) and t = Exp(-|x|). The HTP's own Softplus is 7% too high at -2, and it gives
// the decays and the step sizes of a recurrence, whose errors add up from token to token.
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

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

const Registered kPass({std::string(kSoftplus),
                        "For qnn: spells Softplus in a form that the HTP computes accurately",
                        {ForEach("", {"", "Softplus"}, ExpandSoftplus)},
                        npuc::Stage::kFixed});

}  // namespace
}  // namespace npuc::qnn
