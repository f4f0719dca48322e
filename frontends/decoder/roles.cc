#include "frontends/decoder/roles.h"

#include <algorithm>

namespace npuc {
namespace {

constexpr RoleNames kNames[] = {
    {Role::kEmbedding, "embed_tokens", "token_embd"},
    {Role::kPositions, "embed_positions", "position_embd"},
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
    {Role::kOutput, "self_attn.o_proj", "attn_output"},
    {Role::kGate, "mlp.gate_proj", "ffn_gate"},
    {Role::kUp, "mlp.up_proj", "ffn_up"},
    {Role::kGateUp, "mlp.gate_up_proj", "ffn_up"},
    {Role::kDown, "mlp.down_proj", "ffn_down"},
};

}  // namespace

const RoleNames& NamesOf(Role role) { return *std::ranges::find(kNames, role, &RoleNames::role); }

}  // namespace npuc
