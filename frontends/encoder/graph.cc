#include "frontends/encoder/graph.h"

#include "frontends/decoder/feed_forward.h"
#include "frontends/encoder/head.h"
#include "ir/decoder_forms.h"
#include "ir/encoder_graph.h"
#include "ir/interface.h"
#include "ir/ops.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rotary_table.h"

namespace npuc {
namespace {

class EncoderGraph {
 public:
  EncoderGraph(const Encoder& encoder, const EncoderSetup& setup)
      : encoder_(encoder),
        setup_(setup),
        body_(encoder.body),
        model_(body_),
        tokens_(AddInput(model_.graph(), {Port::kTokens}, EncoderInputType())),
        places_(model_),
        mask_(AsFloats(AddInput(model_.graph(), {Port::kMask}, EncoderInputType()))) {}

  Model Build() && {
    Value* x = Embed();
    // An NPU that leaves lookups to the CPU then takes all layers in one piece.
    for (const Decoder::Layer& layer : body_.layers) AddBias(layer.attention()->window);
    for (const Rope& rope : body_.ropes) rotations_.push_back(RotationOf(rope));
    for (size_t index = 0; index < body_.layers.size(); ++index) {
      x = AddBlock(x, *body_.layers[index].mixer, StrCat("layers.", index, "/attn"));
      x = AddBlock(x, *body_.layers[index].feed_forward, StrCat("layers.", index, "/mlp"));
    }
    x = AddNorm(model_.At("norm"), x, body_.final_norm);
    model_.graph().Rename(*x, kTokenEmbeddingsName);
    Value* pooled = setup_.pools_prompt
                        ? mask_
                        : AsFloats(model_.graph().AddInput(kPoolingMaskName, EncoderInputType()));
    x = AddEncoderHead(model_, places_, encoder_.head, x, pooled);
    GraphBuilder builder = model_.Named("/result");
    Value* result = builder.Reshape(x, {0, setup_.width});
    model_.graph().Rename(*result, setup_.ranks ? kScoreName : kSentenceEmbeddingName);
    model_.graph().AddOutput(*result);
    return std::move(builder.model());
  }

 private:
  // Each is [sequence, head size].
  struct Rotation {
    Value* cos;
    Value* signed_sin;
  };

  // [batch, 1, sequence].
  Value* AsFloats(Value* mask) {
    GraphBuilder builder = model_.At(mask->name());
    return builder.Reshape(builder.Cast(mask, DType::kFloat32), {0, 1, -1});
  }

  Value* Embed() {
    GraphBuilder builder = model_.At("embed_tokens");
    Value* x = DecoderBuilder::Times(builder, model_.LookUp(builder, body_.embedding, tokens_),
                                     body_.embedding_multiplier);
    if (const std::optional<Linear>& types = encoder_.token_types) {
      GraphBuilder at = model_.At("embed_token_types");
      const bool varies = setup_.ranks && types->floats->dims()[0] > 1;
      Value* rows =
          varies ? model_.LookUp(at, *types,
                                 model_.graph().AddInput(kTokenTypesName, EncoderInputType()))
                 : at.Constant("weight", CastFinite(Rows(*types->floats, 0, 1), DType::kFloat32)
                                             .Reshaped({body_.sizes.hidden}));
      x = at.Add("Add", {x, rows});
    }
    if (body_.positions) {
      GraphBuilder at = model_.At("embed_positions");
      x = at.Add("Add", {x, model_.LookUp(at, *body_.positions, places_.positions())});
    }
    return AddNorm(model_.At("embed_norm"), x, encoder_.embedding_norm);
  }

  // What the layers with this window add to their scores.
  void AddBias(int64_t window) {
    Value*& bias = biases_[window];
    if (bias) return;
    GraphBuilder builder = model_.At(StrCat("mask", window > 0 ? StrCat("_", window) : ""));
    Value* padding = builder.Add(
        "Sub", {builder.Scalar(DType::kFloat32, 1), builder.Reshape(mask_, {0, 1, 1, -1})});
    bias = builder.Add("Mul", {padding, builder.Scalar(DType::kFloat32, Places::kMasked)});
    if (window > 0 || encoder_.is_causal) {
      const int64_t reach = std::clamp<int64_t>(window, 1, body_.sizes.context);
      std::vector<float> seen(2 * reach + 1);
      if (window > 0) seen.front() = seen.back() = Places::kMasked;
      if (encoder_.is_causal) std::fill(seen.begin() + reach + 1, seen.end(), Places::kMasked);
      bias = builder.Add("Add", {bias, places_.ByDistance(builder, VectorOf(seen))});
    }
    if (encoder_.relative_bias)
      bias = builder.Add(
          "Add", {bias, builder.Transpose(places_.ByDistance(builder, *encoder_.relative_bias),
                                          {2, 0, 1})});
  }

  Rotation RotationOf(const Rope& rope) {
    GraphBuilder builder = model_.At("rotary");
    const RotaryTables tables = MakeRotaryTables(rope.frequencies, static_cast<float>(rope.scale),
                                                 body_.sizes.context, DType::kFloat32);
    Value* cos = places_.ByPosition(builder, tables.cos);
    Value* sin = places_.ByPosition(builder, tables.sin);
    return {builder.Add("Concat", {cos, cos}, {{"axis", 1}}),
            builder.Add("Concat", {DecoderBuilder::Times(builder, sin, -1), sin}, {{"axis", 1}})};
  }

  Value* AddNorm(GraphBuilder builder, Value* x, const std::optional<Norm>& norm) const {
    if (!norm) return x;
    if (const auto* centered = std::get_if<LayerNorm>(&*norm))
      return AddLayerNorm(builder, x, *centered, body_.epsilon);
    return AddRmsNorm(builder, x, builder.Constant("weight", std::get<RmsNorm>(*norm).gain),
                      model_.epsilon());
  }

  template <typename Part>
  Value* AddBlock(Value* residual, const Block<Part>& block, const std::string& scope) {
    Value* x = AddPart(model_.At(scope),
                       AddNorm(model_.At(scope + "_norm"), residual, block.input_norm), block.part);
    GraphBuilder result = model_.At(scope + "_result");
    if (block.output_norm)
      x = AddRmsNorm(result, x, result.Constant("weight", *block.output_norm),
                     static_cast<float>(*body_.output_epsilon));
    x = result.Add("Add", {residual, DecoderBuilder::Times(result, x, body_.residual_multiplier)});
    return AddNorm(result, x, block.sum_norm);
  }

  Value* AddPart(const GraphBuilder& builder, Value* x, const FeedForward& mlp) const {
    const auto* gated = std::get_if<GatedMlp>(&mlp);
    return gated ? AddFeedForward(model_, builder, x, *gated)
                 : AddFeedForward(model_, builder, x, std::get<PlainMlp>(mlp));
  }

  Value* AddPart(GraphBuilder builder, Value* x, const Mixer& mixer) const {
    const auto& attention = std::get<SelfAttention>(mixer);
    const Rotation* rotation = attention.rope ? &rotations_[*attention.rope] : nullptr;
    Value* queries = HeadsOf(builder.Within("q_proj"), x, attention.query, attention.query_norm,
                             rotation, attention.head_size);
    Value* keys = HeadsOf(builder.Within("k_proj"), x, attention.key, attention.key_norm, rotation,
                          attention.head_size);
    Value* values =
        HeadsOf(builder.Within("v_proj"), x, attention.value, {}, nullptr, attention.head_size);
    Value* heads = builder.Add(op::ScaledAttention::kInfo.name,
                               {queries, keys, values, biases_.at(attention.window)},
                               {{"scale", static_cast<float>(attention.scale)}});
    Value* rows = builder.Reshape(builder.Transpose(heads, {0, 2, 1, 3}),
                                  {0, -1, body_.sizes.heads * attention.head_size});
    return model_.Project(builder.Within("o_proj"), rows, attention.output);
  }

  // [batch, the queries' heads, sequence, size].
  Value* HeadsOf(GraphBuilder builder, Value* x, const Linear& linear, const NormGain& gain,
                 const Rotation* rotation, int64_t size) const {
    x = model_.Project(builder, x, linear);
    const int64_t heads = x->type.dim(2).size() / size;
    if (gain) {
      x = builder.Reshape(x, {0, -1, gain->element_count()});
      x = AddRmsNorm(builder, x, builder.Constant("norm", *gain), model_.epsilon());
    }
    x = builder.Transpose(builder.Reshape(x, {0, -1, heads, size}), {0, 2, 1, 3});
    if (rotation) {
      const Node& halves = builder.AddNode(
          {"", "Split"}, {x, builder.Integers({size / 2, size / 2})}, {{"axis", 3}}, {true, true});
      Value* swapped = builder.Add("Concat", {halves.output(1), halves.output(0)}, {{"axis", 3}});
      x = builder.Add("Add", {builder.Add("Mul", {x, rotation->cos}),
                              builder.Add("Mul", {swapped, rotation->signed_sin})});
    }
    if (heads == body_.sizes.heads) return x;
    Value* repeated =
        builder.Add("Concat", std::vector(body_.sizes.heads / heads, x), {{"axis", 2}});
    return builder.Reshape(repeated, {0, body_.sizes.heads, -1, size});
  }

  const Encoder& encoder_;
  const EncoderSetup& setup_;
  const Decoder& body_;
  DecoderBuilder model_;
  Value* tokens_;
  Places places_;
  Value* mask_;
  // By window.
  std::map<int64_t, Value*> biases_;
  // One for each of the body's `ropes`.
  std::vector<Rotation> rotations_;
};

}  // namespace

Model BuildEncoderGraph(const Encoder& encoder, const EncoderSetup& setup) {
  return EncoderGraph(encoder, setup).Build();
}

}  // namespace npuc
