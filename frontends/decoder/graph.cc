#include "frontends/decoder/graph.h"

#include <cmath>
#include <numbers>

#include "frontends/decoder/attention.h"
#include "frontends/decoder/feed_forward.h"
#include "frontends/decoder/recurrences.h"
#include "ir/ops.h"

namespace npuc {
namespace {

// Writes the residual stream, and has each part written where it belongs.
class DecoderGraph {
 public:
  explicit DecoderGraph(const Decoder& decoder)
      : decoder_(decoder),
        model_(decoder),
        tokens_(AddInput(model_.graph(), {Port::kTokens},
                         {DType::kInt64, Shape{model_.batch, Dim::Symbol("sequence_length")}})),
        attention_(model_, tokens_->type) {}

  Model Build() && {
    const auto is_recurrent = [](const Decoder::Layer& layer) {
      return layer.mixer && !layer.attention();
    };
    if (std::ranges::any_of(decoder_.layers, is_recurrent)) model_.real_tokens = RealTokens();
    residual_ = Embed();
    if (decoder_.layer_inputs) layer_inputs_ = LayerInputs(*decoder_.layer_inputs);
    for (int64_t index = 0; index < decoder_.sizes.layers; ++index)
      AddLayer(decoder_.layers[index], index);
    Value* logits = Head();
    return std::move(model_).Finish(*logits);
  }

 private:
  // Only a batch's first call has padding, and then the mask covers just that call's tokens.
  Value* RealTokens() {
    GraphBuilder builder = model_.At("real_tokens");
    Value* last = builder.Cast(attention_.lengths().last, DType::kInt64);
    Value* count = builder.Add("Add", {last, builder.Integer(1)});
    return builder.Reshape(builder.Add("Min", {count, builder.Dimension(tokens_, 1)}), {-1, 1, 1});
  }

  Value* Embed() {
    GraphBuilder builder = model_.At("embed_tokens");
    Value* rows =
        DecoderBuilder::Times(builder, model_.LookUp(builder, decoder_.embedding, tokens_),
                              decoder_.embedding_multiplier);
    if (decoder_.normalizes_embedding)
      rows = AddRmsNorm(builder, rows, DecoderBuilder::EvenGain(builder, decoder_.sizes.hidden),
                        model_.epsilon());
    if (!decoder_.positions) return rows;
    GraphBuilder learned = model_.At("embed_positions");
    return learned.Add("Add",
                       {rows, model_.LookUp(learned, *decoder_.positions, attention_.positions())});
  }

  // [batch, sequence, layers, width].
  Value* LayerInputs(const Decoder::LayerInputs& inputs) {
    const int64_t layers = decoder_.sizes.layers;
    GraphBuilder table = model_.At("embed_tokens_per_layer");
    Value* rows = DecoderBuilder::Times(table, model_.LookUp(table, inputs.table, tokens_),
                                        std::sqrt(inputs.width));
    GraphBuilder builder = model_.At("per_layer_model_projection");
    Value* projected =
        DecoderBuilder::Times(builder, model_.Project(builder, residual_, inputs.projection),
                              1 / std::sqrt(decoder_.sizes.hidden));
    Value* normed =
        AddNormOfEachHead(builder.Within("norm"), projected, layers,
                          builder.Constant("norm/weight", *inputs.norm), model_.epsilon());
    return builder.Reshape(
        DecoderBuilder::Times(builder, builder.Add("Add", {normed, rows}), 1 / std::numbers::sqrt2),
        {0, 0, layers, inputs.width});
  }

  void AddLayer(const Decoder::Layer& layer, int64_t index) {
    if (layer.mixer) AddBlock(*layer.mixer, index);
    if (layer.feed_forward) AddBlock(*layer.feed_forward, index);
    if (layer.input_gate) AddBlock(*layer.input_gate, index);
    if (!layer.scale) return;
    GraphBuilder builder = model_.At(StrCat("layers.", index, "/layer_scalar"));
    Value* sum = Settled(builder);
    residual_ = builder.Add("Mul", {sum, builder.Constant("weight", *layer.scale)});
  }

  // Adds the pending block result to the residual stream, and returns the sum.
  Value* Settled(GraphBuilder builder) {
    if (branch_) residual_ = builder.Add("Add", {residual_, std::exchange(branch_, nullptr)});
    return residual_;
  }

  // The same, but returns the norm of the sum.
  Value* NormOfResidual(GraphBuilder builder, const Norm& norm, bool is_last = false) {
    const Node* node =
        std::visit([&](const auto& kind) { return AddNorm(builder, kind, !is_last); }, norm);
    if (branch_) residual_ = node->output(op::SkipRmsNorm::kSum);
    return node->output();
  }

  Node* AddNorm(GraphBuilder& builder, const RmsNorm& norm, bool with_sum) {
    Value* gain = builder.Constant("weight", norm.gain);
    if (!branch_) return AddRmsNorm(builder, residual_, gain, model_.epsilon())->producer();
    return &AddSkipRmsNorm(builder, residual_, branch_, gain, model_.epsilon(), with_sum);
  }

  Node* AddNorm(GraphBuilder& builder, const LayerNorm& norm, bool with_sum) {
    Value* gain = builder.Constant("weight", norm.gain);
    Value* offset = builder.Constant("bias", norm.offset);
    const Attributes attributes = {{"epsilon", model_.epsilon()}};
    if (!branch_)
      return builder.Add("LayerNormalization", {residual_, gain, offset}, attributes)->producer();
    const OpName op = op::SkipLayerNorm::kInfo.name;
    const std::vector inputs = {residual_, branch_, gain, offset};
    return with_sum ? &builder.AddNode(op, inputs, attributes, {true, false, false, true})
                    : &builder.AddNode(op, inputs, attributes, {true});
  }

  // The block's result stays in `branch_`, because the next norm's operator also does the addition.
  template <typename Part>
  void AddBlock(const Block<Part>& block, int64_t layer) {
    const std::string_view name =
        std::visit([](const auto& part) { return part.kScope; }, block.part);
    const std::string scope = StrCat("layers.", layer, "/", name);
    Value* x = block.input_norm ? NormOfResidual(model_.At(scope + "_norm"), *block.input_norm)
                                : Settled(model_.At(scope + "_input"));
    x = std::visit([&](const auto& part) { return AddPart(model_.At(scope), x, part, layer); },
                   block.part);
    GraphBuilder result = model_.At(scope + "_result");
    if (block.output_norm)
      x = AddRmsNorm(result, x, result.Constant("weight", *block.output_norm),
                     static_cast<float>(*decoder_.output_epsilon));
    branch_ = DecoderBuilder::Times(result, x, decoder_.residual_multiplier);
  }

  template <typename Part>
  Value* AddPart(GraphBuilder builder, Value* x, const Part& part, int64_t layer) {
    if constexpr (std::is_same_v<Part, SelfAttention>) {
      return attention_.Add(std::move(builder), x, part, layer);
    } else if constexpr (std::is_constructible_v<Mixer, Part>) {
      return AddMixer(model_, std::move(builder), x, part, layer);
    } else if constexpr (std::is_same_v<Part, MlpAndExperts>) {
      return AddFeedForward(model_, std::move(builder), x, residual_, part);
    } else {
      return AddFeedForward(model_, std::move(builder), x, part);
    }
  }

  Value* AddPart(GraphBuilder builder, Value* x, const PerLayerInputGate& input_gate,
                 int64_t layer) {
    Value* gate = DecoderBuilder::Activate(
        builder, model_.Project(builder.Within("input_gate"), x, input_gate.gate),
        input_gate.activation);
    Value* own = builder.Add("Gather", {layer_inputs_, builder.Integer(layer)}, {{"axis", 2}});
    return model_.Project(builder.Within("projection"), builder.Add("Mul", {gate, own}),
                          input_gate.output);
  }

  Value* Head() {
    Value* x = NormOfResidual(model_.At("norm"), *decoder_.final_norm, true);
    GraphBuilder builder = model_.Named("/lm_head");
    Value* logits = DecoderBuilder::Times(builder, model_.Project(builder, x, decoder_.head),
                                          1 / decoder_.logit_divisor);
    if (decoder_.logit_cap == 0) return logits;
    Value* cap = builder.Scalar(DecoderBuilder::kFloat, static_cast<float>(decoder_.logit_cap));
    return builder.Add("Mul", {builder.Add("Tanh", {builder.Add("Div", {logits, cap})}), cap});
  }

  const Decoder& decoder_;
  DecoderBuilder model_;
  Value* tokens_;
  AttentionBuilder attention_;
  Value* layer_inputs_ = nullptr;
  Value* residual_ = nullptr;
  // The last block's result, if it is not yet added to `residual_`.
  Value* branch_ = nullptr;
};

}  // namespace

Model BuildDecoderGraph(const Decoder& decoder) { return DecoderGraph(decoder).Build(); }

}  // namespace npuc
