// Every pooling but the maximum is a matmul with a weight for each token, which all NPUs take, and
// in which no sum leaves fp16's range.
#include "frontends/encoder/head.h"

#include <cmath>

#include "ir/decoder_forms.h"

namespace npuc {
namespace {

class PoolingBuilder {
 public:
  PoolingBuilder(DecoderBuilder& model, Places& places, Value* mask)
      : builder_(model.At("pooling")),
        places_(places),
        mask_(mask),
        context_(model.decoder.sizes.context) {}

  Value* Pool(Value* rows, Pooling pooling) {
    if (pooling != Pooling::kMax) return builder_.Add("MatMul", {WeightsOf(pooling), rows});
    Value* excluded = builder_.Add("Sub", {Scalar(1), builder_.Reshape(mask_, {0, -1, 1})});
    Value* lowered =
        builder_.Add("Add", {rows, builder_.Add("Mul", {excluded, Scalar(Places::kMasked)})});
    return builder_.Add("ReduceMax", {lowered, builder_.Integers({1})});
  }

 private:
  Value* Scalar(float value) { return builder_.Scalar(DType::kFloat32, value); }
  Value* Sum(Value* weights) {
    return builder_.Add("ReduceSum", {weights, builder_.Integers({2})});
  }
  // A text that is all prompt has no token to pool.
  Value* Count() { return builder_.Add("Max", {Sum(mask_), Scalar(1)}); }

  Value* WeightsOf(Pooling pooling) {
    if (pooling == Pooling::kMean) return builder_.Add("Div", {mask_, Count()});
    if (pooling == Pooling::kMeanOverRoot)
      return builder_.Add("Div", {mask_, builder_.Add("Sqrt", {Count()})});
    if (pooling == Pooling::kWeightedMean) return RisingWeights();
    // Sums of the mask count the tokens after each token, or before it. The wanted token has none.
    const bool is_last = pooling == Pooling::kLast;
    Value* is_beyond =
        places_.ByDistance(builder_, VectorOf({is_last ? 1.F : 0.F, 0, is_last ? 0.F : 1.F}));
    Value* beyond = builder_.Add("MatMul", {mask_, is_beyond});
    return builder_.Add("Mul",
                        {mask_, builder_.Add("Relu", {builder_.Add("Sub", {Scalar(1), beyond})})});
  }

  Value* RisingWeights() {
    // With this step, fp16 holds the sum for 8,192 tokens.
    constexpr float kStep = 0x1p-10F;
    std::vector<float> rising(context_);
    for (size_t i = 0; i < rising.size(); ++i) rising[i] = static_cast<float>(i + 1) * kStep;
    Value* weights = builder_.Add("Mul", {mask_, places_.ByPosition(builder_, VectorOf(rising))});
    return builder_.Add("Div", {weights, builder_.Add("Max", {Sum(weights), Scalar(kStep)})});
  }

  GraphBuilder builder_;
  Places& places_;
  Value* mask_;
  int64_t context_;
};

Value* AddHeadStep(const DecoderBuilder& model, GraphBuilder& builder, Value* x,
                   const DenseStep& step) {
  Value* y = model.Project(builder, x, step.linear);
  return step.activation.empty() ? y : builder.Add({"", step.activation}, {y});
}

Value* AddHeadStep(const DecoderBuilder& /*model*/, GraphBuilder& builder, Value* x,
                   const LayerNormStep& step) {
  return AddLayerNorm(builder, x, step.norm, step.epsilon);
}

// x / |x| is an RMS norm, which every target computes without overflow.
Value* AddHeadStep(const DecoderBuilder& /*model*/, GraphBuilder& builder, Value* x,
                   NormalizeStep /*step*/) {
  const int64_t width = x->type.dim(2).size();
  return AddRmsNorm(builder, x, DecoderBuilder::EvenGain(builder, width, 1 / std::sqrt(width)),
                    1e-20F);
}

}  // namespace

Value* AddLayerNorm(GraphBuilder& builder, Value* x, const LayerNorm& norm, double epsilon) {
  return builder.Add(
      "LayerNormalization",
      {x, builder.Constant("weight", norm.gain), builder.Constant("bias", norm.offset)},
      {{"epsilon", static_cast<float>(epsilon)}});
}

Value* AddEncoderHead(DecoderBuilder& model, Places& places, const EncoderHead& head, Value* rows,
                      Value* mask) {
  PoolingBuilder poolings(model, places, mask);
  std::vector<Value*> parts;
  for (const Pooling pooling : head.poolings) parts.push_back(poolings.Pool(rows, pooling));
  Value* x = parts[0];
  if (parts.size() > 1) x = model.At("pooling").Add("Concat", parts, {{"axis", 2}});
  for (size_t i = 0; i < head.steps.size(); ++i) {
    GraphBuilder builder = model.Named(StrCat("/head.", i));
    x = std::visit([&](const auto& step) { return AddHeadStep(model, builder, x, step); },
                   head.steps[i]);
  }
  return x;
}

}  // namespace npuc
