#include "frontends/decoder/recurrences.h"

#include <cmath>

#include "ir/decoder_forms.h"
#include "ir/recurrent_forms.h"

namespace npuc {
namespace {

// From rows to rows.
Value* Convolve(Scribe& scribe, GraphBuilder builder, Value* x, const CausalKernel& kernel,
                int64_t layer) {
  const Tensor::Dims& dims = kernel.weights.dims();
  Value* past = scribe.graph().AddInput(
      StrCat("past.", layer, ".conv"), {Scribe::kFloat, Shape{scribe.batch, dims[0], dims[2] - 1}});
  Value* channels = builder.Transpose(x, {0, 2, 1});
  Value* weights = builder.Constant("weight", kernel.weights);
  const auto [result, present] =
      AddCausalConvolution(builder, channels, weights,
                           kernel.bias ? builder.Constant("bias", *kernel.bias) : nullptr, past);
  scribe.KeepState(StrCat("present.", layer, ".conv"), present);
  return builder.Transpose(result, {0, 2, 1});
}

// Gives each head of the queries or the keys the `length`, and repeats it for its value heads.
Value* UnitHeads(GraphBuilder builder, Value* rows, const DeltaRule& rule, double length) {
  // A norm takes a mean where the rule has a sum.
  const auto size = static_cast<double>(rule.key_size);
  const std::vector gain(rule.key_size, static_cast<float>(length / std::sqrt(size)));
  Value* heads = builder.Reshape(rows, {0, 0, rule.key_heads, rule.key_size});
  heads = AddRmsNorm(
      builder, heads,
      builder.Constant("weight", Tensor::FromFloats(Scribe::kFloat, {rule.key_size}, gain)),
      static_cast<float>(1e-6 / size));
  if (rule.key_heads == rule.value_heads) return heads;
  Ints sources;
  for (int64_t head = 0; head < rule.value_heads; ++head)
    sources.push_back(rule.tiles_key_heads ? head % rule.key_heads
                                           : head / (rule.value_heads / rule.key_heads));
  return builder.Add("Gather", {heads, builder.Integers(sources)}, {{"axis", 2}});
}

}  // namespace

Value* AddMixer(Scribe& scribe, GraphBuilder builder, Value* x, const ShortConvolution& part,
                int64_t layer) {
  Value* before = scribe.Project(builder.Within("in_proj/before"), x, part.before);
  Value* after = scribe.Project(builder.Within("in_proj/after"), x, part.after);
  Value* gated = builder.Add(
      "Mul", {before, scribe.Project(builder.Within("in_proj/signal"), x, part.signal)});
  Value* mixed = builder.Add(
      "Mul", {after, Convolve(scribe, builder.Within("conv"), gated, *part.kernel, layer)});
  return scribe.Project(builder.Within("out_proj"), mixed, part.output);
}

Value* AddMixer(Scribe& scribe, GraphBuilder builder, Value* x, const DeltaRule& rule,
                int64_t layer) {
  Value* mixed =
      Convolve(scribe, builder.Within("conv1d"),
               scribe.Project(builder.Within("in_proj_qkv"), x, rule.qkv), *rule.kernel, layer);
  mixed = Scribe::Activate(builder, mixed, Activation::kSilu);
  const Node& qkv = builder.AddNode(
      {"", "Split"},
      {mixed, builder.Integers({rule.key_width(), rule.key_width(), rule.value_width()})},
      {{"axis", 2}}, {true, true, true});
  GraphBuilder decay = builder.Within("in_proj_a");
  Value* time = decay.Add(
      "Add", {scribe.Project(decay, x, rule.decay), decay.Constant("dt_bias", *rule.decay_bias)});
  Value* kept = decay.Add("Exp", {decay.Add("Mul", {decay.Add("Softplus", {time}),
                                                    decay.Constant("scale", *rule.decay_scale)})});
  const DeltaOperands operands{
      .queries =
          UnitHeads(builder.Within("q_norm"), qkv.output(0), rule, 1 / std::sqrt(rule.key_size)),
      .keys = UnitHeads(builder.Within("k_norm"), qkv.output(1), rule, 1),
      .values = builder.Reshape(qkv.output(2), {0, 0, rule.value_heads, rule.value_size}),
      .kept = kept,
      .rate = builder.Add("Sigmoid", {scribe.Project(builder.Within("in_proj_b"), x, rule.rate)})};
  Value* past = scribe.graph().AddInput(
      StrCat("past.", layer, ".recurrent"),
      {Scribe::kFloat, Shape{scribe.batch, rule.value_heads, rule.key_size, rule.value_size}});
  const auto [result, present] = AddDeltaRule(builder, operands, past);
  scribe.KeepState(StrCat("present.", layer, ".recurrent"), present);

  GraphBuilder norm = builder.Within("norm");
  Value* normed = AddNormOfEachHead(norm, result, rule.value_heads,
                                    norm.Constant("weight", *rule.norm), scribe.epsilon());
  GraphBuilder gate = builder.Within("in_proj_z");
  Value* gated = builder.Add(
      "Mul",
      {normed, Scribe::Activate(gate, scribe.Project(gate, x, rule.gate), Activation::kSilu)});
  return scribe.Project(builder.Within("out_proj"), gated, rule.output);
}

}  // namespace npuc
