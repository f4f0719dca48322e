#include "frontends/decoder/family.h"

#include <algorithm>

namespace npuc {
namespace {

using Pattern = WindowTraits::Pattern;

constexpr Setting<bool> kNever = {.fallback = false};
constexpr Setting<bool> kAlways = {.fallback = true};

constexpr WindowTraits kQwenWindows = {.enabled = {.key = "use_sliding_window"},
                                       .pattern = Pattern::kFromLayerOn};

constexpr std::string_view kPhi3LongRope[] = {"su", "yarn"};

constexpr auto kSqrtOfHiddenSize = ScaleTraits::EmbeddingScale::kSqrtOfHiddenSize;
constexpr Setting<double> kGemma2QueryScalar = {.key = "query_pre_attn_scalar", .fallback = 256};
constexpr MlpTraits kGemma2Mlp = {
    .activation = {.key = "hidden_activation", .fallback = Activation::kTanhGelu}};
constexpr RenamedModule kGemma2Modules[] = {
    {Role::kFeedForwardInputNorm, "pre_feedforward_layernorm"}};

constexpr RenamedModule kGpt2Modules[] = {
    {Role::kEmbedding, "wte"},
    {Role::kPositions, "wpe"},
    {Role::kFinalNorm, "ln_f"},
    {Role::kMixerInputNorm, "ln_1"},
    {Role::kFeedForwardInputNorm, "ln_2"},
    {Role::kQkv, "attn.c_attn"},
    {Role::kOutput, "attn.c_proj"},
    {Role::kUp, "mlp.c_fc"},
    {Role::kDown, "mlp.c_proj"},
};
constexpr std::string_view kGpt2Masks[] = {".attn.bias", ".attn.masked_bias"};

constexpr Family kFamilies[] = {
    {.name = "llama", .gguf = {.interleaves_qk = true}},

    {.name = "mistral",
     .gguf_name = "",
     .attention = {.qkv_bias = kNever, .output_bias = kNever},
     .windows = {.enabled = kAlways},
     .mlp = {.bias = kNever},
     .defaults = {.kv_heads = 8, .context = 131072, .window = 4096}},

    {.name = "qwen2",
     .attention = {.qkv_bias = kAlways, .output_bias = kNever},
     .windows = kQwenWindows,
     .mlp = {.bias = kNever},
     .defaults = {.kv_heads = 32, .context = 32768, .window = 4096}},

    {.name = "qwen3",
     .attention = {.has_head_norms = true},
     .windows = kQwenWindows,
     .defaults = {.kv_heads = 32, .head_size = 128, .context = 32768, .window = 4096}},

    {.name = "phi3",
     .attention = {.packs_qkv = true, .qkv_bias = kNever, .output_bias = kNever},
     .windows = {.enabled = kAlways},
     .rope = {.may_rotate_in_part = true, .longrope_aliases = kPhi3LongRope},
     .mlp = {.packs_gate_up = true, .bias = kNever},
     .norms = {.default_epsilon = 1e-5},
     .defaults = {.context = 4096}},

    {.name = "gemma",
     .mlp = {.activation = {.key = "hidden_act", .fallback = Activation::kTanhGelu}},
     .norms = {.gain_offset = 1},
     .scales = {.embedding_scale = kSqrtOfHiddenSize},
     .defaults = {.kv_heads = 16, .head_size = 256, .context = 8192, .ties_embeddings = true}},

    {.name = "gemma2",
     .attention = {.query_scalar = kGemma2QueryScalar,
                   .score_cap = {"attn_logit_softcapping", "attn_logit_softcapping", 50}},
     .windows = {.enabled = kAlways,
                 .pattern = Pattern::kAllButEveryNth,
                 .period = {.gguf_key = "attention.sliding_window_pattern", .fallback = 2}},
     .mlp = kGemma2Mlp,
     .norms = {.has_output_norms = true, .gain_offset = 1},
     .scales = {.embedding_scale = kSqrtOfHiddenSize,
                .logit_cap = {"final_logit_softcapping", "final_logit_softcapping", 30}},
     .defaults = {.kv_heads = 4,
                  .head_size = 256,
                  .context = 8192,
                  .window = 4096,
                  .ties_embeddings = true},
     .checkpoint = {.renamed_modules = kGemma2Modules},
     .gguf = {.default_window = 4096, .depth_with_hidden_query_scalar = 46}},

    {.name = "gemma3_text",
     .gguf_name = "gemma3",
     .multimodal_name = "gemma3",
     .attention = {.has_head_norms = true, .query_scalar = kGemma2QueryScalar},
     .windows = {.enabled = kAlways,
                 .pattern = Pattern::kAllButEveryNth,
                 .period = {"sliding_window_pattern", "attention.sliding_window_pattern", 6}},
     .rope = {.default_base = 1e6, .default_local_base = 1e4},
     .mlp = kGemma2Mlp,
     .norms = {.has_output_norms = true, .gain_offset = 1},
     .scales = {.embedding_scale = kSqrtOfHiddenSize,
                .logit_cap = {"final_logit_softcapping", "final_logit_softcapping", 0}},
     // The larger checkpoints leave out even the heads and the vocabulary.
     .defaults = {.heads = 8,
                  .vocabulary = 262208,
                  .kv_heads = 4,
                  .head_size = 256,
                  .context = 131072,
                  .window = 4096,
                  .ties_embeddings = true},
     .checkpoint = {.renamed_modules = kGemma2Modules},
     .gguf = {.depth_with_hidden_query_scalar = 62}},

    {.name = "granite",
     .attention = {.scale = {"attention_multiplier", "attention.scale", 1}},
     .scales = {.embedding_multiplier = {"embedding_multiplier", "embedding_scale", 1},
                .residual_multiplier = {"residual_multiplier", "residual_scale", 1},
                .logit_divisor = {"logits_scaling", "logit_scale", 1}},
     .gguf = {.interleaves_qk = true}},

    {.name = "gpt2",
     .gguf_name = "",
     .attention = {.packs_qkv = true,
                   .qkv_bias = kAlways,
                   .output_bias = kAlways,
                   .is_scaled = {.key = "scale_attn_weights", .fallback = true},
                   .divides_by_depth = {.key = "scale_attn_by_inverse_layer_idx"},
                   .has_cross_attention = {.key = "add_cross_attention"}},
     .positions = Positions::kLearned,
     .mlp = {.has_gate = false,
             .bias = kAlways,
             .activation = {.key = "activation_function", .fallback = Activation::kTanhGelu}},
     .norms = {.kind = NormTraits::Kind::kLayerNorm, .default_epsilon = 1e-5},
     .keys = {.layers = "n_layer",
              .hidden = "n_embd",
              .intermediate = "n_inner",
              .heads = "n_head",
              .kv_heads = "",
              .head_size = "",
              .context = "n_positions",
              .epsilon = "layer_norm_epsilon"},
     .defaults = {.heads = 12,
                  .vocabulary = 50257,
                  .mlp_ratio = 4,
                  .context = 1024,
                  .ties_embeddings = true},
     .checkpoint = {.body = "transformer",
                    .layers = "h",
                    .renamed_modules = kGpt2Modules,
                    .stores_inputs_first = true,
                    .buffers = kGpt2Masks}},
};

}  // namespace

const Family* FindFamily(std::string_view name, std::string_view Family::* field) {
  const Family* found = std::ranges::find(kFamilies, name, field);
  return found == std::end(kFamilies) || name.empty() ? nullptr : found;
}

std::string FamilyNames(std::string_view Family::* field) {
  std::string names;
  for (const Family& family : kFamilies) {
    if (!(family.*field).empty()) names.append(names.empty() ? "" : ", ").append(family.*field);
  }
  return names;
}

}  // namespace npuc
