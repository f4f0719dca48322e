#include "frontends/decoder/scribe.h"

#include "ir/ops.h"
#include "weights/cast.h"
#include "weights/matrix_views.h"
#include "weights/stored_format.h"

namespace npuc {

Scribe::Scribe(const Decoder& described) : decoder(described) {
  constexpr int64_t kOpset = 21;
  model_.opsets = {{"", kOpset}, {std::string(kMicrosoft), 1}};
}

Value* Scribe::Constant(const std::string& name, Tensor tensor) const {
  return graph().AddConstant(graph().UniqueValueName(name), std::move(tensor));
}

Value* Scribe::Times(GraphBuilder& builder, Value* x, double factor) {
  if (factor == 1) return x;
  return builder.Add("Mul", {x, builder.Scalar(kFloat, static_cast<float>(factor))});
}

Value* Scribe::Activate(GraphBuilder& builder, Value* x, Activation activation) {
  if (activation == Activation::kSilu) return builder.Add("Mul", {x, builder.Add("Sigmoid", {x})});
  const std::string approximation = activation == Activation::kTanhGelu ? "tanh" : "none";
  return builder.Add("Gelu", {x}, {{"approximate", approximation}});
}

Value* Scribe::LookUp(GraphBuilder& builder, const Linear& table, Value* indices) const {
  const Tensor rows =
      table.format.empty() ? *table.floats : WithStoredFormat(*table.floats, table.format);
  return builder.Cast(builder.Add("Gather", {Constant(table.name + ".weight", rows), indices}),
                      kFloat);
}

// A transposition stays outermost, where the matrix's readers can see it and read in the file's
// order.
Tensor Scribe::FloatRows(const Linear& linear) {
  const Tensor& rows = *linear.floats;
  const std::string format =
      linear.format.empty() ? std::string(Name(rows.dtype())) : linear.format;
  const auto widened = [&](const Tensor& stored) {
    return WithStoredFormat(CastFinite(stored, kFloat), format);
  };
  return IsTransposed(rows) ? Transposed(widened(Transposed(rows))) : widened(rows);
}

Value* Scribe::Product(GraphBuilder& builder, Value* x, const Linear& linear) const {
  if (linear.floats)
    return builder.Add("MatMul",
                       {x, Constant(linear.name + ".weight", Transposed(FloatRows(linear)))});
  const QuantizedMatrix& w = *linear.blocks;
  std::vector inputs = {x, Constant(linear.name + ".quants", w.quants),
                        Constant(linear.name + ".scales", CastFinite(w.scales, kFloat))};
  if (w.zero_points) inputs.push_back(Constant(linear.name + ".zero_points", *w.zero_points));
  return builder.Add(op::MatMulNBits::kInfo.name, inputs,
                     {{"K", w.k}, {"N", w.n}, {"bits", 4}, {"block_size", w.block_size}});
}

Value* Scribe::Project(GraphBuilder builder, Value* x, const Linear& linear) const {
  if (linear.input_order)
    x = builder.Add("Gather", {x, Constant(linear.name + ".order", *linear.input_order)},
                    {{"axis", 2}});
  Value* y = Product(builder, x, linear);
  if (!linear.bias) return y;
  return builder.Add("Add", {y, Constant(linear.name + ".bias", CastFinite(*linear.bias, kFloat))});
}

Model Scribe::Finish(Value& logits) && {
  presents_.emplace(presents_.begin(), "logits", &logits);
  for (const auto& [name, value] : presents_) {
    graph().Rename(*value, name);
    graph().AddOutput(*value);
  }
  return std::move(model_);
}

}  // namespace npuc
