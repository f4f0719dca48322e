#include "frontends/decoder/recurrences.h"

#include <cmath>

#include "ir/decoder_forms.h"
#include "ir/ops.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

// From rows to rows.
Value* Convolve(DecoderBuilder& model, GraphBuilder builder, Value* x, const CausalKernel& kernel,
                int64_t layer) {
  const Tensor::Dims& dims = kernel.weights.dims();
  Value* past = model.AddState(StateKind::kConvolution, layer, {dims[0], dims[2] - 1});
  Value* channels = builder.Transpose(x, {0, 2, 1});
  Value* weights = builder.Constant("weight", kernel.weights);
  Value* bias = kernel.bias ? builder.Constant("bias", *kernel.bias) : nullptr;
  const Node& convolution =
      builder.AddNode(op::CausalConv::kInfo.name,
                      {channels, weights, bias, past, model.real_tokens}, {}, {true, true});
  model.UpdateState(*past, convolution.output(1));
  return builder.Transpose(convolution.output(), {0, 2, 1});
}

// From [batch, sequence, count, size] to `heads` heads. Head j is j % count if `is_tiled`, and
// otherwise each head comes several times in a row.
Value* RepeatHeads(GraphBuilder& builder, Value* x, int64_t count, int64_t heads, bool is_tiled) {
  if (count == heads) return x;
  Ints sources;
  for (int64_t head = 0; head < heads; ++head)
    sources.push_back(is_tiled ? head % count : head / (heads / count));
  return builder.Add("Gather", {x, builder.Integers(sources)}, {{"axis", 2}});
}

// Gives each head of the queries or the keys the `length`, and repeats it for its value heads.
Value* UnitHeads(GraphBuilder builder, Value* rows, const DeltaRule& rule, double length) {
  // A norm takes a mean where the rule has a sum.
  const auto size = static_cast<double>(rule.key_size);
  Value* heads = builder.Reshape(rows, {0, 0, rule.key_heads, rule.key_size});
  heads = AddRmsNorm(builder, heads,
                     DecoderBuilder::EvenGain(builder, rule.key_size, length / std::sqrt(size)),
                     static_cast<float>(1e-6 / size));
  return RepeatHeads(builder, heads, rule.key_heads, rule.value_heads, rule.tiles_key_heads);
}

// The convolution of the rows, after SiLU, cut into three parts.
std::vector<Value*> ConvolveAndSplit(DecoderBuilder& model, GraphBuilder& builder, Value* rows,
                                     const CausalKernel& kernel, const Ints& widths,
                                     int64_t layer) {
  Value* mixed = DecoderBuilder::Activate(
      builder, Convolve(model, builder.Within("conv1d"), rows, kernel, layer), Activation::kSilu);
  return builder
      .AddNode({"", "Split"}, {mixed, builder.Integers(widths)}, {{"axis", 2}}, {true, true, true})
      .outputs();
}

Value* StepSizes(const DecoderBuilder& model, GraphBuilder builder, Value* x, const Mamba& mamba) {
  Value* steps = builder.Add("Softplus",
                             {builder.Add("Add", {model.Project(builder, x, mamba.step),
                                                  builder.Constant("dt_bias", *mamba.step_bias)})});
  if (mamba.least_step > 0)
    steps = builder.Add("Max", {steps, builder.Scalar(DecoderBuilder::kFloat, mamba.least_step)});
  if (std::isfinite(mamba.most_step))
    steps = builder.Add("Min", {steps, builder.Scalar(DecoderBuilder::kFloat, mamba.most_step)});
  return steps;
}

// Each group has its own mean, and each element its own gain.
Value* NormOfEachGroup(const DecoderBuilder& model, GraphBuilder builder, Value* x,
                       const Mamba& mamba) {
  if (mamba.groups == 1)
    return AddRmsNorm(builder, x, builder.Constant("weight", *mamba.norm), model.epsilon());
  Value* normed = AddNormOfEachHead(builder, x, mamba.groups,
                                    DecoderBuilder::EvenGain(builder, mamba.width() / mamba.groups),
                                    model.epsilon());
  return builder.Add("Mul", {normed, builder.Constant("gain", *mamba.norm)});
}

}  // namespace

Value* AddMixer(DecoderBuilder& model, GraphBuilder builder, Value* x, const ShortConvolution& part,
                int64_t layer) {
  Value* before = model.Project(builder.Within("in_proj/before"), x, part.before);
  Value* after = model.Project(builder.Within("in_proj/after"), x, part.after);
  Value* gated =
      builder.Add("Mul", {before, model.Project(builder.Within("in_proj/signal"), x, part.signal)});
  Value* mixed = builder.Add(
      "Mul", {after, Convolve(model, builder.Within("conv"), gated, *part.kernel, layer)});
  return model.Project(builder.Within("out_proj"), mixed, part.output);
}

Value* AddMixer(DecoderBuilder& model, GraphBuilder builder, Value* x, const DeltaRule& rule,
                int64_t layer) {
  const std::vector<Value*> qkv = ConvolveAndSplit(
      model, builder, model.Project(builder.Within("in_proj_qkv"), x, rule.qkv), *rule.kernel,
      {rule.key_width(), rule.key_width(), rule.value_width()}, layer);
  GraphBuilder decay = builder.Within("in_proj_a");
  Value* time = decay.Add(
      "Add", {model.Project(decay, x, rule.decay), decay.Constant("dt_bias", *rule.decay_bias)});
  Value* log_decay =
      decay.Add("Mul", {decay.Add("Softplus", {time}), decay.Constant("scale", *rule.decay_scale)});
  Value* past = model.AddState(StateKind::kRecurrent, layer,
                               {rule.value_heads, rule.key_size, rule.value_size});
  const Node& delta = builder.AddNode(
      op::DeltaRule::kInfo.name,
      {UnitHeads(builder.Within("q_norm"), qkv[0], rule, 1 / std::sqrt(rule.key_size)),
       UnitHeads(builder.Within("k_norm"), qkv[1], rule, 1),
       builder.Reshape(qkv[2], {0, 0, rule.value_heads, rule.value_size}), log_decay,
       builder.Add("Sigmoid", {model.Project(builder.Within("in_proj_b"), x, rule.rate)}), past,
       model.real_tokens},
      {}, {true, true});
  model.UpdateState(*past, delta.output(1));

  GraphBuilder norm = builder.Within("norm");
  Value* normed = AddNormOfEachHead(norm, delta.output(), rule.value_heads,
                                    norm.Constant("weight", *rule.norm), model.epsilon());
  GraphBuilder gate = builder.Within("in_proj_z");
  Value* gated =
      builder.Add("Mul", {normed, DecoderBuilder::Activate(gate, model.Project(gate, x, rule.gate),
                                                           Activation::kSilu)});
  return model.Project(builder.Within("out_proj"), gated, rule.output);
}

Value* AddMixer(DecoderBuilder& model, GraphBuilder builder, Value* x, const Mamba& mamba,
                int64_t layer) {
  const int64_t shared = mamba.groups * mamba.state_size;
  const std::vector<Value*> xbc =
      ConvolveAndSplit(model, builder, model.Project(builder.Within("in_proj_xbc"), x, mamba.xbc),
                       *mamba.kernel, {mamba.width(), shared, shared}, layer);
  const auto by_head = [&](Value* rows) {
    return RepeatHeads(builder, builder.Reshape(rows, {0, 0, mamba.groups, mamba.state_size}),
                       mamba.groups, mamba.heads, false);
  };
  Value* steps = StepSizes(model, builder.Within("in_proj_dt"), x, mamba);
  Value* past = model.AddState(StateKind::kRecurrent, layer,
                               {mamba.heads, mamba.state_size, mamba.head_size});
  const Node& scan =
      builder.AddNode(op::SelectiveScan::kInfo.name,
                      {by_head(xbc[2]), by_head(xbc[1]), xbc[0],
                       builder.Add("Mul", {steps, builder.Constant("A", *mamba.decay_scale)}),
                       steps, past, model.real_tokens},
                      {}, {true, true});
  model.UpdateState(*past, scan.output(1));
  const Tensor skip =
      PickColumns(mamba.skip->Reshaped({mamba.heads, 1}), std::vector<int32_t>(mamba.head_size));
  Value* y = builder.Add(
      "Add", {scan.output(),
              builder.Add("Mul", {xbc[0], builder.Constant("D", skip.Reshaped({mamba.width()}))})});
  GraphBuilder gate = builder.Within("in_proj_z");
  y = builder.Add("Mul", {y, DecoderBuilder::Activate(gate, model.Project(gate, x, mamba.gate),
                                                      Activation::kSilu)});
  return model.Project(builder.Within("out_proj"),
                       NormOfEachGroup(model, builder.Within("norm"), y, mamba), mamba.output);
}

}  // namespace npuc
