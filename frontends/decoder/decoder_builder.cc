#include "frontends/decoder/decoder_builder.h"

#include "ir/ops.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/stored_format.h"

namespace npuc {

DecoderBuilder::DecoderBuilder(const Decoder& described) : decoder(described) {
  constexpr int64_t kOpset = 21;
  model_.opsets = {{"", kOpset}, {std::string(kMicrosoft), 1}};
}

Value* DecoderBuilder::Constant(const std::string& name, Tensor tensor) const {
  return graph().AddConstant(graph().UniqueValueName(name), std::move(tensor));
}

Value* DecoderBuilder::Times(GraphBuilder& builder, Value* x, double factor) {
  if (factor == 1) return x;
  return builder.Add("Mul", {x, builder.Scalar(kFloat, static_cast<float>(factor))});
}

Value* DecoderBuilder::EvenGain(GraphBuilder& builder, int64_t size, double gain) {
  return builder.Constant(
      "weight", Tensor::FromFloats(kFloat, {size}, std::vector(size, static_cast<float>(gain))));
}

Value* DecoderBuilder::Activate(GraphBuilder& builder, Value* x, Activation activation) {
  if (activation == Activation::kSquaredRelu) {
    Value* positive = builder.Add("Relu", {x});
    return builder.Add("Mul", {positive, positive});
  }
  if (activation == Activation::kSilu) return builder.Add("Mul", {x, builder.Add("Sigmoid", {x})});
  const std::string approximation = activation == Activation::kTanhGelu ? "tanh" : "none";
  return builder.Add("Gelu", {x}, {{"approximate", approximation}});
}

Value* DecoderBuilder::LookUp(GraphBuilder& builder, const Linear& table, Value* indices) const {
  const Tensor rows =
      table.format.empty() ? *table.floats : WithStoredFormat(*table.floats, table.format);
  return builder.Cast(builder.Add("Gather", {Constant(table.name + ".weight", rows), indices}),
                      kFloat);
}

// A transposition stays outermost, where the matrix's readers can see it and read in the file's
// order.
Tensor DecoderBuilder::FloatRows(const Linear& linear) {
  const Tensor& rows = *linear.floats;
  const std::string format =
      linear.format.empty() ? std::string(Name(rows.dtype())) : linear.format;
  const auto widened = [&](const Tensor& stored) {
    return WithStoredFormat(CastFinite(stored, kFloat), format);
  };
  return IsTransposed(rows) ? Transposed(widened(Transposed(rows))) : widened(rows);
}

Value* DecoderBuilder::Product(GraphBuilder& builder, Value* x, const Linear& linear) const {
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

Value* DecoderBuilder::Project(GraphBuilder builder, Value* x, const Linear& linear) const {
  if (linear.input_order)
    x = builder.Add("Gather", {x, Constant(linear.name + ".order", *linear.input_order)},
                    {{"axis", 2}});
  Value* y = Product(builder, x, linear);
  if (!linear.bias) return y;
  return builder.Add("Add", {y, Constant(linear.name + ".bias", CastFinite(*linear.bias, kFloat))});
}

Value* DecoderBuilder::AddState(StateKind kind, int64_t layer, Shape dims) const {
  dims.insert(dims.begin(), batch);
  return AddInput(graph(), {Port::kState, kind, static_cast<int>(layer)},
                  {kFloat, std::move(dims)});
}

Model DecoderBuilder::Finish(Value& logits) && {
  AddOutput(logits, {Port::kLogits});
  for (const auto& [port, present] : presents_) AddOutput(*present, port);
  return std::move(model_);
}

}  // namespace npuc
