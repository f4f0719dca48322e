#include "frontends/decoder/roles.h"

#include <algorithm>

namespace npuc {
namespace {

constexpr RoleNames kNames[] = {
    {Role::kEmbedding, "embed_tokens", "token_embd"},
    {Role::kPositions, "embed_positions", "position_embd"},
    {Role::kLayerEmbeddings, "embed_tokens_per_layer", "per_layer_token_embd"},
    {Role::kLayerInputProjection, "per_layer_model_projection", "per_layer_model_proj"},
    {Role::kLayerInputNorm, "per_layer_projection_norm", "per_layer_proj_norm"},
    {Role::kFinalNorm, "norm", "output_norm"},
    {Role::kHead, "lm_head", "output"},
    {Role::kMixerInputNorm, "input_layernorm", "attn_norm"},
    {Role::kMixerOutputNorm, "post_attention_layernorm", "post_attention_norm"},
    // Llama has no output norms, and so uses this module name for the MLP's input norm.
    {Role::kFeedForwardInputNorm, "post_attention_layernorm", "ffn_norm"},
    {Role::kFeedForwardOutputNorm, "post_feedforward_layernorm", "post_ffw_norm"},
    {Role::kQuery, "self_attn.q_proj", "attn_q"},
    {Role::kKey, "self_attn.k_proj", "attn_k"},
    {Role::kValue, "self_attn.v_proj", "attn_v"},
    {Role::kQkv, "self_attn.qkv_proj", "attn_qkv"},
    {Role::kQueryNorm, "self_attn.q_norm", "attn_q_norm"},
    {Role::kKeyNorm, "self_attn.k_norm", "attn_k_norm"},
    {Role::kSinks, "self_attn.sinks", "attn_sinks.weight"},
    {Role::kAttentionGate, "self_attn.gate_proj", "attn_gate"},
    {Role::kOutput, "self_attn.o_proj", "attn_output"},
    {Role::kGate, "mlp.gate_proj", "ffn_gate"},
    {Role::kUp, "mlp.up_proj", "ffn_up"},
    {Role::kGateUp, "mlp.gate_up_proj", "ffn_up"},
    {Role::kDown, "mlp.down_proj", "ffn_down"},
    {Role::kRouter, "mlp.gate", "ffn_gate_inp"},
    {Role::kExpertGate, "mlp.experts.gate_proj", "ffn_gate_exps"},
    {Role::kExpertUp, "mlp.experts.up_proj", "ffn_up_exps"},
    {Role::kExpertGateUp, "mlp.experts.gate_up_proj", "ffn_gate_up_exps"},
    {Role::kExpertDown, "mlp.experts.down_proj", "ffn_down_exps"},
    {Role::kChoiceBias, "mlp.gate.e_score_correction_bias", "exp_probs_b.bias"},
    {Role::kLatentInput, "mixer.fc1_latent_proj", "ffn_latent_down"},
    {Role::kLatentOutput, "mixer.fc2_latent_proj", "ffn_latent_up"},
    {Role::kSharedGate, "mlp.shared_expert.gate_proj", "ffn_gate_shexp"},
    {Role::kSharedUp, "mlp.shared_expert.up_proj", "ffn_up_shexp"},
    {Role::kSharedGateUp, "mlp.shared_expert.gate_up_proj", "ffn_up_shexp"},
    {Role::kSharedDown, "mlp.shared_expert.down_proj", "ffn_down_shexp"},
    {Role::kSharedResultGate, "mlp.shared_expert_gate", "ffn_gate_inp_shexp"},
    {Role::kRouterGain, "router.scale", "ffn_gate_inp.scale"},
    {Role::kExpertFactors, "router.per_expert_scale", "ffn_down_exps.scale"},
    {Role::kMlpOutputNorm, "post_feedforward_layernorm_1", "post_ffw_norm_1"},
    {Role::kExpertsInputNorm, "pre_feedforward_layernorm_2", "pre_ffw_norm_2"},
    {Role::kExpertsOutputNorm, "post_feedforward_layernorm_2", "post_ffw_norm_2"},
    {Role::kConvolutionInput, "conv.in_proj", "shortconv.in_proj"},
    {Role::kConvolutionKernel, "conv.conv", "shortconv.conv"},
    {Role::kConvolutionOutput, "conv.out_proj", "shortconv.out_proj"},
    {Role::kDeltaQkv, "linear_attn.in_proj_qkv", "attn_qkv"},
    {Role::kDeltaKernel, "linear_attn.conv1d", "ssm_conv1d"},
    {Role::kDeltaGate, "linear_attn.in_proj_z", "attn_gate"},
    {Role::kDeltaRate, "linear_attn.in_proj_b", "ssm_beta"},
    {Role::kDeltaDecay, "linear_attn.in_proj_a", "ssm_alpha"},
    {Role::kDeltaDecayBias, "linear_attn.dt_bias", "ssm_dt.bias"},
    {Role::kDeltaDecayScale, "linear_attn.A_log", "ssm_a"},
    {Role::kDeltaNorm, "linear_attn.norm", "ssm_norm"},
    {Role::kDeltaOutput, "linear_attn.out_proj", "ssm_out"},
    {Role::kMambaInput, "mamba.in_proj", "ssm_in"},
    {Role::kMambaKernel, "mamba.conv1d", "ssm_conv1d"},
    {Role::kMambaStepBias, "mamba.dt_bias", "ssm_dt.bias"},
    {Role::kMambaDecayScale, "mamba.A_log", "ssm_a"},
    {Role::kMambaSkip, "mamba.D", "ssm_d"},
    {Role::kMambaNorm, "mamba.norm", "ssm_norm"},
    {Role::kMambaOutput, "mamba.out_proj", "ssm_out"},
    {Role::kPerLayerGate, "per_layer_input_gate", "inp_gate"},
    {Role::kPerLayerOutput, "per_layer_projection", "proj"},
    {Role::kPerLayerNorm, "post_per_layer_input_norm", "post_norm"},
    {Role::kLayerScale, "layer_scalar", "layer_output_scale.weight"},
};

}  // namespace

const RoleNames& NamesOf(Role role) { return *std::ranges::find(kNames, role, &RoleNames::role); }

}  // namespace npuc
