// The parts that a decoder's layers are made of. In each, the settings come first, and then the
// tensors, which ReadTensors() fills in.
#pragma once

#include <cmath>
#include <variant>

#include "frontends/decoder/family.h"
#include "frontends/decoder/linear.h"

namespace npuc {

// The fp32 gain of an RMS norm. Unset if the model has no norm in that place.
using NormGain = std::optional<Tensor>;

// gain * x / sqrt(mean(x * x) + epsilon)
struct RmsNorm {
  Tensor gain;
};

// gain * (x - mean(x)) / sqrt(variance(x) + epsilon) + offset
struct LayerNorm {
  Tensor gain;
  Tensor offset;
};

// A norm of the residual stream. Its tensors are fp32.
using Norm = std::variant<RmsNorm, LayerNorm>;

// Causal grouped-query attention with a KV cache.
struct SelfAttention {
  // Names the part's nodes in the graph.
  static constexpr std::string_view kScope = "attn";

  int64_t kv_heads = 0;
  int64_t head_size = 0;
  // Multiplies the scores.
  double scale = 0;
  // The soft cap on the scores. 0 for none.
  double score_cap = 0;
  // How many keys a query sees. 0 for all.
  int64_t window = 0;
  // An index into Decoder::ropes, if the layer rotates.
  std::optional<int> rope = {};
  QkNorms norms = QkNorms::kNone;
  bool normalizes_values = false;
  // Whether K's projection serves for V too.
  bool values_are_keys = false;
  AttentionGate gate_kind = AttentionGate::kNone;
  // The earlier layer whose keys and values this layer reads, if it has none of its own.
  std::optional<int64_t> kv_source_layer = {};

  Linear query = {};
  Linear key = {};
  Linear value = {};
  Linear output = {};
  // Its sigmoid multiplies the attention's result.
  std::optional<Linear> gate = {};
  NormGain query_norm = {};
  NormGain key_norm = {};
  // A score for each head, which takes part in the softmax and has no value.
  std::optional<Tensor> sinks = {};
};

// A convolution of each channel with its own last inputs.
struct CausalKernel {
  // fp32 [channels, 1, taps].
  Tensor weights;
  std::optional<Tensor> bias = {};
};

// output(after(x) * convolve(before(x) * signal(x)))
struct ShortConvolution {
  static constexpr std::string_view kScope = "conv";

  int64_t taps = 0;

  Linear before = {};
  Linear after = {};
  Linear signal = {};
  std::optional<CausalKernel> kernel = {};
  Linear output = {};
};

// output(norm(recurrence(silu(convolve(qkv(x))))) * silu(gate(x))). ir/ops/recurrent.h has the
// recurrence.
struct DeltaRule {
  static constexpr std::string_view kScope = "linear_attn";

  int64_t key_width() const { return key_heads * key_size; }
  int64_t value_width() const { return value_heads * value_size; }

  int64_t taps = 0;
  int64_t key_heads = 0;
  int64_t key_size = 0;
  int64_t value_heads = 0;
  int64_t value_size = 0;
  // Whether value head j has key head j % key_heads, and not j / (value_heads / key_heads).
  bool tiles_key_heads = false;

  Linear qkv = {};
  std::optional<CausalKernel> kernel = {};
  Linear gate = {};
  // How much of a new value is written: sigmoid(rate(x)).
  Linear rate = {};
  // How much of the state is kept: exp(decay_scale * softplus(decay(x) + decay_bias)).
  Linear decay = {};
  std::optional<Tensor> decay_bias = {};
  std::optional<Tensor> decay_scale = {};
  NormGain norm = {};
  Linear output = {};
};

// Mamba 2: output(norm((scan(X, B, C, step) + skip * X) * silu(gate(x)))), where X, B and C are
// silu(convolve(xbc(x))), and each head's step is softplus(step(x) + step_bias).
struct Mamba {
  static constexpr std::string_view kScope = "mamba";

  int64_t width() const { return heads * head_size; }
  int64_t channels() const { return width() + 2 * groups * state_size; }

  int64_t taps = 0;
  int64_t heads = 0;
  int64_t head_size = 0;
  // The heads of a group share their B and C, and one norm.
  int64_t groups = 0;
  int64_t state_size = 0;
  float least_step = 0;
  float most_step = HUGE_VALF;

  Linear gate = {};
  Linear xbc = {};
  Linear step = {};
  std::optional<CausalKernel> kernel = {};
  std::optional<Tensor> step_bias = {};
  // A step keeps exp(decay_scale * step) of the state.
  std::optional<Tensor> decay_scale = {};
  std::optional<Tensor> skip = {};
  NormGain norm = {};
  Linear output = {};
};

// down(activation(gate(x)) * up(x))
struct GatedMlp {
  static constexpr std::string_view kScope = "mlp";

  Activation activation = Activation::kSilu;
  int64_t width = 0;

  Linear gate = {};
  Linear up = {};
  Linear down = {};
};

// down(activation(up(x)))
struct PlainMlp {
  static constexpr std::string_view kScope = "mlp";

  Activation activation = Activation::kGelu;
  int64_t width = 0;

  Linear up = {};
  Linear down = {};
};

using Mlp = std::variant<GatedMlp, PlainMlp>;

// The members are those of RouterTraits.
struct Router {
  bool is_sigmoid = false;
  bool normalizes = true;
  double epsilon = 0;
  double scale = 1;
  bool has_choice_bias = false;
  int64_t groups = 1;
  int64_t chosen_groups = 1;

  Linear scores = {};
  std::optional<Tensor> choice_bias = {};
};

// A weighted sum of the experts that the router chooses for a token, plus any shared MLP.
struct Experts {
  static constexpr std::string_view kScope = "moe";

  int64_t count = 0;
  int64_t chosen = 0;
  int64_t width = 0;
  // With a squared ReLU, the experts have no gate.
  Activation activation = Activation::kSilu;
  // As in ExpertTraits.
  float alpha = 1;
  float beta = 0;
  float limit = 0;
  int64_t latent_width = 0;
  Router router = {};
  std::optional<Mlp> shared = {};

  // Each has the rows of one expert after the other. Gates and ups alternate, and experts with no
  // gate have their up matrix in its place.
  Linear gate_up = {};
  Linear down = {};
  Linear latent_input = {};
  Linear latent_output = {};
  // Its sigmoid multiplies the shared MLP's result.
  std::optional<Linear> shared_gate = {};
};

// mlp_norm(mlp(x)) + output_norm(experts(input_norm(r))), where r is the residual stream and the
// router reads router_norm(r).
struct MlpAndExperts {
  static constexpr std::string_view kScope = "mlp";

  GatedMlp mlp;
  Experts experts;

  NormGain mlp_norm = {};
  NormGain router_norm = {};
  NormGain input_norm = {};
  NormGain output_norm = {};
};

// output(activation(gate(x)) * the layer's own input)
struct PerLayerInputGate {
  static constexpr std::string_view kScope = "per_layer";

  Activation activation = Activation::kTanhGelu;

  Linear gate = {};
  Linear output = {};
};

// The part of a layer that passes information between tokens.
using Mixer = std::variant<SelfAttention, ShortConvolution, DeltaRule, Mamba>;
// The part of a layer that works on each token alone.
using FeedForward = std::variant<GatedMlp, PlainMlp, Experts, MlpAndExperts>;

// residual += residual_multiplier * output_norm(part(input_norm(residual)))
template <typename Part>
struct Block {
  Part part;
  std::optional<Norm> input_norm = {};
  NormGain output_norm = {};
  // Only an encoder has this norm, which replaces the sum, as in BERT.
  std::optional<Norm> sum_norm = {};
};

}  // namespace npuc
