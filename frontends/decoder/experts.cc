#include "frontends/decoder/experts.h"

#include "ir/decoder_forms.h"
#include "ir/gelu_experts.h"
#include "ir/ops.h"
#include "weights/formats/experts.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

// The score of an expert that is not to be chosen, within fp16.
constexpr float kNoChance = -1e4;
// x * x * sigmoid(alpha * x) is within 0.48 / alpha^2 of relu(x)^2.
constexpr float kStepAlpha = 512;

Value* LargestOfEachRow(GraphBuilder& builder, Value* values, int64_t count) {
  return builder.AddNode({"", "TopK"}, {values, builder.Integers({count})}, {}, {true, true})
      .output();
}

// Whether each value is among the `count` largest of its last axis.
Value* IsAmongLargest(GraphBuilder& builder, Value* values, int64_t count) {
  Value* least =
      builder.Add("Slice", {LargestOfEachRow(builder, values, count), builder.Integers({count - 1}),
                            builder.Integers({count}), builder.Integers({-1})});
  return builder.Add("GreaterOrEqual", {values, least});
}

Value* NoChanceUnless(GraphBuilder& builder, Value* condition, Value* scores) {
  return builder.Add("Where",
                     {condition, scores, builder.Scalar(DecoderBuilder::kFloat, kNoChance)});
}

// A group is as good as its two best experts together.
Value* WithinBestGroups(GraphBuilder& builder, Value* merits, const Experts& experts) {
  const int64_t groups = experts.router.groups;
  Value* by_group = builder.Reshape(merits, {-1, groups, experts.count / groups});
  Value* sums =
      builder.Add("ReduceSum", {LargestOfEachRow(builder, by_group, 2), builder.Integers({2})},
                  {{"keepdims", 0}});
  Value* is_best = builder.Add(
      "Unsqueeze",
      {IsAmongLargest(builder, sums, experts.router.chosen_groups), builder.Integers({2})});
  return builder.Reshape(NoChanceUnless(builder, is_best, by_group), {-1, experts.count});
}

struct SigmoidRouting {
  // Their softmax gives the chosen experts' sigmoids, scaled to a sum of 1.
  Value* scores;
  // The sum that the router wants in place of 1, for each token. Null if it is 1.
  Value* total;
};

SigmoidRouting RouteBySigmoids(GraphBuilder builder, Value* logits, const Experts& experts) {
  const Router& router = experts.router;
  Value* shares = builder.Add("Sigmoid", {logits});
  Value* merits = router.choice_bias
                      ? builder.Add("Add", {shares, builder.Constant("bias", *router.choice_bias)})
                      : shares;
  if (router.groups > router.chosen_groups) merits = WithinBestGroups(builder, merits, experts);
  Value* is_chosen = IsAmongLargest(builder, merits, experts.chosen);
  // The logarithm of a sigmoid, which stays finite where the sigmoid is 0 in fp16.
  Value* logarithms = builder.Add("Neg", {builder.Add("Softplus", {builder.Add("Neg", {logits})})});
  Value* scores = NoChanceUnless(builder, is_chosen, logarithms);
  if (router.normalizes && router.epsilon == 0) return {scores, nullptr};
  Value* total = builder.Add("ReduceSum", {builder.Add("Exp", {scores}), builder.Integers({1})});
  if (!router.normalizes) return {scores, total};
  Value* epsilon = builder.Scalar(DecoderBuilder::kFloat, static_cast<float>(router.epsilon));
  return {scores, builder.Add("Div", {total, builder.Add("Add", {total, epsilon})})};
}

Attributes AttributesOf(const Experts& experts) {
  const bool is_gelu = experts.activation == Activation::kTanhGelu;
  const bool is_squared = experts.activation == Activation::kSquaredRelu;
  Attributes attributes = {{"activation_type", is_gelu ? std::string(kGeglu) : "swiglu"},
                           {"activation_alpha", is_squared ? kStepAlpha : experts.alpha},
                           {"activation_beta", experts.beta},
                           {"swiglu_fusion", 1},
                           {"k", experts.chosen},
                           {"normalize_routing_weights", 1},
                           {"use_sparse_mixer", 0}};
  if (experts.limit > 0) attributes.Set("swiglu_limit", experts.limit);
  return attributes;
}

Value* AddMixture(const DecoderBuilder& model, GraphBuilder& builder, Value* x, Value* scores,
                  const Experts& experts) {
  const auto by_expert = [&](const Linear& linear, const char* suffix, const Tensor& rows) {
    Tensor::Dims dims = rows.dims();
    dims[0] /= experts.count;
    dims.insert(dims.begin(), experts.count);
    return model.Constant(linear.name + suffix, rows.Reshaped(std::move(dims)));
  };
  const auto bias_of = [&](const Linear& linear) {
    return linear.bias
               ? by_expert(linear, ".bias", CastFinite(*linear.bias, DecoderBuilder::kFloat))
               : nullptr;
  };
  const Routing routing{x,
                        scores,
                        experts.count,
                        {bias_of(experts.gate_up), bias_of(experts.down)},
                        AttributesOf(experts)};
  if (experts.down.blocks) {
    return AddQuantizedExperts(builder, routing, {*experts.gate_up.blocks, *experts.down.blocks},
                               {experts.gate_up.name, experts.down.name});
  }
  std::vector inputs = {
      x, scores, by_expert(experts.gate_up, ".weight", DecoderBuilder::FloatRows(experts.gate_up)),
      routing.biases[0],
      by_expert(experts.down, ".weight", DecoderBuilder::FloatRows(experts.down))};
  if (routing.biases[1]) inputs.push_back(routing.biases[1]);
  return builder.Add(op::MoE::kInfo.name, inputs, routing.attributes);
}

}  // namespace

Value* AddExperts(const DecoderBuilder& model, GraphBuilder builder, Value* x, Value* routed,
                  const Experts& experts) {
  const Router& router = experts.router;
  Value* logits = builder.Reshape(model.Project(builder.Within("router"), routed, router.scores),
                                  {-1, experts.count});
  const auto [scores, total] = router.is_sigmoid
                                   ? RouteBySigmoids(builder.Within("choice"), logits, experts)
                                   : SigmoidRouting{logits, nullptr};
  if (experts.latent_width > 0)
    x = model.Project(builder.Within("to_latent"), x, experts.latent_input);
  Value* mixed = AddMixture(model, builder, x, scores, experts);
  GraphBuilder share = builder.Within("share");
  if (total) mixed = ScaleEachRow(share, mixed, total);
  if (!router.is_sigmoid && !router.normalizes)
    mixed = UndoNormalization(share, mixed, scores, experts.chosen);
  mixed = DecoderBuilder::Times(share, mixed, router.scale);
  return experts.latent_width > 0
             ? model.Project(builder.Within("from_latent"), mixed, experts.latent_output)
             : mixed;
}

}  // namespace npuc
