#include "frontends/decoder/family.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "support/status.h"
#include "support/text.h"

namespace npuc {
namespace {

using Pattern = WindowTraits::Pattern;
using Companion = ExpertTraits::Companion;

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

constexpr RenamedModule kGemma4Modules[] = {
    {Role::kFeedForwardInputNorm, "pre_feedforward_layernorm"},
    {Role::kRouter, "router.proj"},
    {Role::kExpertGate, "experts.gate_proj"},
    {Role::kExpertUp, "experts.up_proj"},
    {Role::kExpertGateUp, "experts.gate_up_proj"},
    {Role::kExpertDown, "experts.down_proj"}};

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

constexpr ScaleTraits kGraniteScales = {
    .embedding_multiplier = {"embedding_multiplier", "embedding_scale", 1},
    .residual_multiplier = {"residual_multiplier", "residual_scale", 1},
    .logit_divisor = {"logits_scaling", "logit_scale", 1}};
constexpr AttentionTraits kGraniteAttention = {
    .scale = {"attention_multiplier", "attention.scale", 1}};
constexpr RenamedModule kGranite4Modules[] = {{Role::kGateUp, "shared_mlp.input_linear"},
                                              {Role::kDown, "shared_mlp.output_linear"},
                                              {Role::kSharedGateUp, "shared_mlp.input_linear"},
                                              {Role::kSharedDown, "shared_mlp.output_linear"}};
constexpr Respelling kGranite4Spellings[] = {
    {".mlp.input_linear.weight", ".mlp.experts.gate_up_proj"},
    {".mlp.output_linear.weight", ".mlp.experts.down_proj"},
    {".mlp.router.layer.", ".mlp.gate."},
    {".mlp.router.", ".mlp.gate."}};

// Each layer has one norm and one module, whatever its kind.
constexpr RenamedModule kNemotronModules[] = {
    {Role::kEmbedding, "embeddings"},
    {Role::kFinalNorm, "norm_f"},
    {Role::kMixerInputNorm, "norm"},
    {Role::kFeedForwardInputNorm, "norm"},
    {Role::kQuery, "mixer.q_proj"},
    {Role::kKey, "mixer.k_proj"},
    {Role::kValue, "mixer.v_proj"},
    {Role::kOutput, "mixer.o_proj"},
    {Role::kUp, "mixer.up_proj"},
    {Role::kDown, "mixer.down_proj"},
    {Role::kRouter, "mixer.gate"},
    {Role::kChoiceBias, "mixer.gate.e_score_correction_bias"},
    {Role::kExpertUp, "mixer.experts.up_proj"},
    {Role::kExpertDown, "mixer.experts.down_proj"},
    {Role::kSharedUp, "mixer.shared_experts.up_proj"},
    {Role::kSharedDown, "mixer.shared_experts.down_proj"},
    {Role::kMambaInput, "mixer.in_proj"},
    {Role::kMambaKernel, "mixer.conv1d"},
    {Role::kMambaStepBias, "mixer.dt_bias"},
    {Role::kMambaDecayScale, "mixer.A_log"},
    {Role::kMambaSkip, "mixer.D"},
    {Role::kMambaNorm, "mixer.norm"},
    {Role::kMambaOutput, "mixer.out_proj"}};
constexpr Respelling kNemotronSpellings[] = {{"backbone.embedding.", "model.embeddings."},
                                             {"backbone.", "model."}};
constexpr RenamedModule kNemotronTensors[] = {{Role::kFeedForwardInputNorm, "attn_norm"}};

constexpr RenamedModule kHunyuanModules[] = {{Role::kQueryNorm, "self_attn.query_layernorm"},
                                             {Role::kKeyNorm, "self_attn.key_layernorm"}};
constexpr RenamedModule kGlm4Modules[] = {{Role::kMixerOutputNorm, "post_self_attn_layernorm"},
                                          {Role::kFeedForwardOutputNorm, "post_mlp_layernorm"}};
constexpr RenamedModule kGptOssModules[] = {{Role::kRouter, "mlp.router"}};
constexpr RenamedModule kPostAttentionNorm[] = {
    {Role::kFeedForwardInputNorm, "post_attention_norm"}};

constexpr RenamedModule kLfm2Modules[] = {
    {Role::kFinalNorm, "embedding_norm"},
    {Role::kMixerInputNorm, "operator_norm"},
    {Role::kFeedForwardInputNorm, "ffn_norm"},
    {Role::kQueryNorm, "self_attn.q_layernorm"},
    {Role::kKeyNorm, "self_attn.k_layernorm"},
    {Role::kOutput, "self_attn.out_proj"},
    {Role::kGate, "feed_forward.w1"},
    {Role::kUp, "feed_forward.w3"},
    {Role::kDown, "feed_forward.w2"},
    {Role::kRouter, "feed_forward.gate"},
    {Role::kChoiceBias, "feed_forward.expert_bias"},
    {Role::kExpertGate, "feed_forward.experts.w1"},
    {Role::kExpertUp, "feed_forward.experts.w3"},
    {Role::kExpertGateUp, "feed_forward.experts.gate_up_proj"},
    {Role::kExpertDown, "feed_forward.experts.w2"},
};
constexpr Respelling kLfm2Spellings[] = {{".experts.down_proj", ".experts.w2"}};
constexpr RenamedModule kLfm3Modules[] = {{Role::kFinalNorm, "embedding_norm"},
                                          {Role::kMixerInputNorm, "operator_norm"},
                                          {Role::kMixerOutputNorm, "post_operator_norm"},
                                          {Role::kFeedForwardInputNorm, "ffn_norm"},
                                          {Role::kFeedForwardOutputNorm, "post_ffn_norm"},
                                          {Role::kGate, "feed_forward.w1"},
                                          {Role::kUp, "feed_forward.w3"},
                                          {Role::kDown, "feed_forward.w2"}};
constexpr Respelling kLfm3Spellings[] = {{".self_attn.g_proj.", ".self_attn.gate_proj."}};
constexpr std::string_view kLfm3Rope =
    R"({"full_attention": {"rope_type": "proportional", "partial_rotary_factor": 0.5}})";
constexpr RenamedModule kLfm2Tensors[] = {{Role::kFinalNorm, "token_embd_norm"}};

constexpr std::string_view kMinistral3Rope =
    R"({"rope_type": "yarn", "factor": 16, "mscale": 1, "mscale_all_dim": 1,
    "original_max_position_embeddings": 16384, "llama_4_scaling_beta": 0.1})";
constexpr std::string_view kGptOssRope = R"({"rope_type": "yarn", "factor": 32, "truncate": false,
    "original_max_position_embeddings": 4096})";
constexpr std::string_view kGemma4Rope =
    R"({"full_attention": {"rope_type": "proportional", "partial_rotary_factor": 0.25}})";

constexpr Family kGemma4 = {
    .name = "gemma4_text",
    .gguf_name = "gemma4",
    .multimodal_name = "gemma4",
    .attention = {.norms = QkNorms::kEachHead,
                  .normalizes_values = true,
                  .global_head_size = {"global_head_dim", "attention.key_length", 512},
                  .global_values_are_keys = {.key = "attention_k_eq_v"},
                  .sharing_layers = {"num_kv_shared_layers", "attention.shared_kv_layers"},
                  .is_scaled = kNever},
    .windows = {.enabled = kAlways,
                .pattern = Pattern::kAllButEveryNth,
                .period = {.fallback = 6},
                .spares_last_layer = true},
    .rope = {.default_base = 1e6, .default_local_base = 1e4, .default_parameters = kGemma4Rope},
    .mlp = {.bias = kNever,
            .activation = kGemma2Mlp.activation,
            .doubles_when_sharing = {.key = "use_double_wide_mlp"}},
    .experts = {.enabled = {.key = "enable_moe_block"},
                .count = {"num_experts", "expert_count"},
                .chosen = {"top_k_experts", "expert_used_count", 8},
                .width = {"moe_intermediate_size", "expert_feed_forward_length"},
                .companion = Companion::kOwnNorms},
    .layer_inputs = {.width = {"hidden_size_per_layer_input", "embedding_length_per_layer_input",
                               256},
                     .scales_layers = true},
    .norms = {.has_output_norms = kAlways},
    .scales = {.embedding_scale = kSqrtOfHiddenSize,
               .logit_cap = {"final_logit_softcapping", "final_logit_softcapping", 0}},
    .keys =
        {.ignored =
             "*global_* *expert* moe_* vocab_size_per_layer_input vision_soft_tokens_per_image"},
    .defaults = {.heads = 8,
                 .vocabulary = 262144,
                 .kv_heads = 4,
                 .head_size = 256,
                 .context = 131072,
                 .window = 512,
                 .ties_embeddings = true},
    .checkpoint = {.renamed_modules = kGemma4Modules},
};

// Gemma 4 12B, which has no per-layer embeddings. llama.cpp writes it as gemma4.
constexpr Family Gemma4Unified() {
  Family family = kGemma4;
  family.name = "gemma4_unified_text";
  family.gguf_name = "";
  family.multimodal_name = "gemma4_unified";
  family.layer_inputs.width = {};
  family.keys.ignored = "*global_* *expert* moe_* *_per_layer_input vision_soft_tokens_per_image";
  family.defaults.context = 262144;
  family.defaults.window = 1024;
  return family;
}

constexpr Family kQwen35 = {
    .name = "qwen3_5_text",
    .gguf_name = "qwen35",
    .multimodal_name = "qwen3_5",
    .attention = {.norms = QkNorms::kEachHead, .gate = AttentionGate::kBesideQueries},
    .other_mixer = OtherMixer::kDeltaRule,
    .rope = {.may_rotate_in_part = true, .default_rotated_share = 0.25},
    .mlp = {.bias = kNever},
    .norms = {.gain_offset = 1},
    .keys = {.ignored = "mrope_* mtp_* mamba_ssm_dtype attn_output_gate mlp_only_layers "
                        "full_attention_interval router_* intermediate_size"},
    .defaults = {.kv_heads = 4, .head_size = 256, .context = 32768},
    .gguf = {.renamed_tensors = kPostAttentionNorm},
};

constexpr Family Qwen35Moe() {
  Family family = kQwen35;
  family.name = "qwen3_5_moe_text";
  family.gguf_name = "qwen35moe";
  family.multimodal_name = "qwen3_5_moe";
  family.experts = {.count = {"num_experts", "expert_count", 256},
                    .chosen = {"num_experts_per_tok", "expert_used_count", 8},
                    .width = {"moe_intermediate_size", "expert_feed_forward_length", 512},
                    .companion = Companion::kGatedShared,
                    .shared_width = {.gguf_key = "expert_shared_feed_forward_length"}};
  family.keys.intermediate = "shared_expert_intermediate_size";
  family.defaults.kv_heads = 2;
  return family;
}

constexpr Family kLfm2 = {
    .name = "lfm2",
    .multimodal_name = "lfm2_vl",
    .attention = {.norms = QkNorms::kEachHead, .qkv_bias = kNever, .output_bias = kNever},
    .other_mixer = OtherMixer::kShortConvolution,
    .rope = {.default_base = 1e6},
    .mlp = {.bias = kNever, .activation = {.fallback = Activation::kSilu}, .adjusts_width = true},
    .norms = {.default_epsilon = 1e-5},
    .keys = {.epsilon = "norm_eps",
             .ignored = "block_* conv_dim* conv_use_xavier_init num_heads use_pos_enc "
                        "intermediate_size full_attn_idxs"},
    .defaults = {.kv_heads = 8, .context = 128000, .ties_embeddings = true},
    .checkpoint = {.renamed_modules = kLfm2Modules, .respellings = kLfm2Spellings},
    .gguf = {.renamed_tensors = kLfm2Tensors},
};

constexpr Family Lfm2Moe() {
  Family family = kLfm2;
  family.name = "lfm2_moe";
  family.gguf_name = "lfm2moe";
  family.multimodal_name = "";
  family.mlp.adjusts_width = false;
  family.experts = {.count = {"num_experts", "expert_count", 32},
                    .chosen = {"num_experts_per_tok", "expert_used_count", 4},
                    .width = {"moe_intermediate_size", "expert_feed_forward_length", 1792},
                    .router = {.is_sigmoid = true,
                               .normalizes = {.key = "norm_topk_prob", .fallback = true},
                               .epsilon = 1e-6,
                               .scale = {"routed_scaling_factor", "expert_weights_scale", 1},
                               .has_choice_bias = {.key = "use_expert_bias", .fallback = true}},
                    .dense_layers = {"num_dense_layers", "leading_dense_block_count", 2}};
  return family;
}

constexpr Family kFamilies[] = {
    {.name = "llama", .multimodal_name = "smolvlm idefics3", .gguf = {.interleaves_qk = true}},

    {.name = "mistral",
     .gguf_name = "",
     .multimodal_name = "mistral3",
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
     .attention = {.norms = QkNorms::kEachHead},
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
     .norms = {.has_output_norms = kAlways, .gain_offset = 1},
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
     .attention = {.norms = QkNorms::kEachHead, .query_scalar = kGemma2QueryScalar},
     .windows = {.enabled = kAlways,
                 .pattern = Pattern::kAllButEveryNth,
                 .period = {"sliding_window_pattern", "attention.sliding_window_pattern", 6}},
     .rope = {.default_base = 1e6, .default_local_base = 1e4},
     .mlp = kGemma2Mlp,
     .norms = {.has_output_norms = kAlways, .gain_offset = 1},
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
     .attention = kGraniteAttention,
     .scales = kGraniteScales,
     .gguf = {.interleaves_qk = true, .finetuned_switches_rope = true}},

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

    {.name = "ministral",
     .gguf_name = "",
     .attention = {.qkv_bias = kNever, .output_bias = kNever},
     .windows = {.enabled = kAlways},
     .mlp = {.bias = kNever},
     .defaults = {.kv_heads = 8, .context = 131072, .window = 4096}},

    {.name = "ministral3",
     .gguf_name = "mistral3",
     .attention = {.qkv_bias = kNever, .output_bias = kNever},
     .windows = {.enabled = kAlways},
     .rope = {.default_base = 1e6, .default_parameters = kMinistral3Rope, .grows_queries = true},
     .mlp = {.bias = kNever},
     .norms = {.default_epsilon = 1e-5},
     .keys = {.ignored = "max_position_embeddings"},
     .defaults = {.kv_heads = 8, .head_size = 128, .context = 262144},
     .gguf = {.interleaves_qk = true}},

    {.name = "smollm3",
     .windows = {.enabled = {.key = "use_sliding_window"}, .pattern = Pattern::kUnrotated},
     .rope = {.default_base = 2e6,
              .unrotated_period = {.key = "no_rope_layer_interval", .fallback = 4}},
     .defaults = {.kv_heads = 4, .context = 32768, .ties_embeddings = true},
     .gguf = {.interleaves_qk = true}},

    {.name = "hunyuan_v1_dense",
     .gguf_name = "hunyuan-dense",
     .attention = {.norms = QkNorms::kEachHeadAfterRotation},
     .rope = {.takes_alpha = true},
     .mlp = {.bias = kNever},
     .norms = {.default_epsilon = 1e-5},
     .keys = {.ignored = "attention_head_dim use_qk_norm use_cla cla_share_factor norm_type factor "
                         "beta_* mscale* org_vocab_size dense_list *_id mask_init_id pool_type "
                         "add_classification_head class_num use_rotary_pos_emb"},
     .checkpoint = {.renamed_modules = kHunyuanModules}},

    {.name = "olmo2",
     .attention = {.norms = QkNorms::kAllHeadsAtOnce},
     .mlp = {.bias = kNever},
     .norms = {.has_input_norms = false, .has_output_norms = kAlways, .default_epsilon = 1e-5}},

    {.name = "glm4",
     .attention = {.qkv_bias = {.key = "attention_bias", .fallback = true}, .output_bias = kNever},
     .rope = {.may_rotate_in_part = true, .default_rotated_share = 0.5},
     .mlp = {.packs_gate_up = true, .bias = kNever},
     .norms = {.has_output_norms = kAlways, .default_epsilon = 1.5625e-7},
     .defaults = {.kv_heads = 2, .head_size = 128, .context = 131072},
     .checkpoint = {.renamed_modules = kGlm4Modules, .interleaves_qk = true},
     .gguf = {.interleaves_qk = true}},

    {.name = "granitemoehybrid",
     .gguf_name = "granitehybrid",
     .attention = kGraniteAttention,
     .other_mixer = OtherMixer::kMamba,
     .mamba = {.heads = {.key = "mamba_n_heads", .fallback = 128},
               .expansion = {.key = "mamba_expand", .fallback = 2},
               .groups = {.key = "mamba_n_groups", .fallback = 1},
               .state_size = {.key = "mamba_d_state", .fallback = 256},
               .taps = {.key = "mamba_d_conv", .fallback = 4},
               .kernel_bias = {.key = "mamba_conv_bias", .fallback = true},
               .projection_bias = {.key = "mamba_proj_bias"}},
     .rope = {.switch_key = "position_embedding_type"},
     .mlp = {.packs_gate_up = true, .bias = kNever},
     .experts = {.count = {"num_local_experts", "expert_count", 8},
                 .chosen = {"num_experts_per_tok", "expert_used_count", 2},
                 .width = {.key = "intermediate_size"},
                 .companion = Companion::kShared,
                 .shared_width = {.gguf_key = "expert_shared_feed_forward_length"}},
     .scales = kGraniteScales,
     .keys = {.intermediate = "shared_intermediate_size",
              .ignored = "intermediate_size mamba_* time_step_* num_experts_per_tok router_* "
                         "normalization_function init_method rope_*"},
     .checkpoint = {.renamed_modules = kGranite4Modules, .respellings = kGranite4Spellings},
     .gguf = {.interleaves_qk = true, .finetuned_switches_rope = true, .splits_gate_up = true}},
    {.name = "mixtral",
     .gguf_name = "",
     .attention = {.qkv_bias = kNever, .output_bias = kNever},
     .windows = {.enabled = kAlways},
     .rope = {.default_base = 1e6},
     .mlp = {.bias = kNever},
     .experts = {.count = {.key = "num_local_experts", .fallback = 8},
                 .chosen = {.key = "num_experts_per_tok", .fallback = 2}},
     .norms = {.default_epsilon = 1e-5},
     .keys = {.ignored = "router_*"},
     .defaults = {.kv_heads = 8, .context = 131072}},
    {.name = "qwen3_moe",
     .gguf_name = "qwen3moe",
     .attention = {.norms = QkNorms::kEachHead},
     .windows = {.enabled = {.key = "use_sliding_window"}},
     .mlp = {.bias = kNever},
     .experts = {.count = {"num_local_experts", "expert_count", 128},
                 .chosen = {"num_experts_per_tok", "expert_used_count", 8},
                 .width = {"moe_intermediate_size", "expert_feed_forward_length", 768},
                 .router = {.normalizes = {"norm_topk_prob", "norm_top_k_prob"}},
                 .may_skip_layers = true},
     .keys = {.ignored = "router_*"},
     .defaults = {.kv_heads = 4, .context = 32768, .window = 4096}},

    {.name = "gpt_oss",
     .gguf_name = "gpt-oss",
     .attention = {.has_sinks = true,
                   .qkv_bias = {.key = "attention_bias", .fallback = true},
                   .output_bias = {.key = "attention_bias", .fallback = true}},
     .windows = {.enabled = kAlways,
                 .pattern = Pattern::kAllButEveryNth,
                 .period = {.gguf_key = "attention.sliding_window_pattern", .fallback = 2}},
     .rope = {.default_base = 150000, .default_parameters = kGptOssRope},
     .experts = {.count = {"num_local_experts", "expert_count", 128},
                 .chosen = {"num_experts_per_tok", "expert_used_count", 4},
                 .width = {.gguf_key = "expert_feed_forward_length"},
                 .has_biases = true,
                 .alpha = {.key = "swiglu_alpha", .fallback = 1.702},
                 .beta = 1,
                 .limit = {.key = "swiglu_limit", .fallback = 7}},
     .norms = {.default_epsilon = 1e-5},
     .keys = {.ignored = "router_* experts_per_token initial_context_length"},
     .defaults = {.kv_heads = 8, .head_size = 64, .context = 131072, .window = 128},
     .checkpoint = {.renamed_modules = kGptOssModules, .interleaves_experts = true},
     .gguf = {.renamed_tensors = kPostAttentionNorm}},

    kGemma4,
    Gemma4Unified(),
    kQwen35,
    Qwen35Moe(),
    kLfm2,
    Lfm2Moe(),
    {.name = "lfm3",
     .multimodal_name = "lfm3_vl",
     .attention = {.norms = QkNorms::kEachHead,
                   .gate = AttentionGate::kEachHead,
                   .is_gated = {.key = "use_attention_gate", .fallback = true}},
     .windows = {.enabled = kAlways,
                 .pattern = Pattern::kAllButEveryNth,
                 .period = {.fallback = 1}},
     .other_mixer = OtherMixer::kShortConvolution,
     .rope = {.default_base = 1e6,
              .default_local_base = 1e4,
              .is_always_proportional = true,
              .default_parameters = kLfm3Rope},
     .mlp = {.bias = kNever, .activation = {.fallback = Activation::kSilu}},
     .norms = {.has_output_norms = {.key = "use_sandwich_norm", .fallback = true},
               .default_epsilon = 1e-5},
     .keys = {.epsilon = "norm_eps"},
     .defaults = {.kv_heads = 4,
                  .head_size = 128,
                  .context = 128000,
                  .window = 256,
                  .taps = 7,
                  .ties_embeddings = true},
     .checkpoint = {.renamed_modules = kLfm3Modules, .respellings = kLfm3Spellings}},
    {.name = "muse_glimmer_text",
     .gguf_name = "muse-glimmer",
     .multimodal_name = "muse_glimmer",
     .attention = {.norms = QkNorms::kEachHead,
                   .gate = AttentionGate::kEachElement,
                   .query_gain = {.key = "qk_scale_factor", .fallback = 3.87}},
     .windows = {.enabled = kAlways,
                 .pattern = Pattern::kAllButEveryNthFromEnd,
                 .period = {.gguf_key = "attention.sliding_window_pattern", .fallback = 4}},
     .rope = {.rotates_only_windows = true},
     .mlp = {.bias = kNever,
             .activation = {.key = "hidden_activation", .fallback = Activation::kSilu}},
     .norms = {.has_output_norms = kAlways,
               .output_epsilon = {.key = "post_norm_eps", .fallback = 1e-8},
               .normalizes_embedding = true,
               .gain_offset = 1,
               .offsets_final_gain = false,
               .default_epsilon = 1e-5},
     .scales = {.logit_multiplier = {"output_multiplier", "logit_scale", 0.19611613513818404},
                .logit_cap = {"final_logit_softcapping", "final_logit_softcapping", 20}},
     .defaults = {.kv_heads = 2, .head_size = 128, .context = 131072, .window = 2048},
     .checkpoint = {.renamed_modules = kGemma2Modules},
     .gguf = {.interleaves_qk = true}},
    {.name = "nemotron_h",
     .gguf_name = "nemotron_h nemotron_h_moe",
     .attention = {.qkv_bias = kNever, .output_bias = kNever},
     .other_mixer = OtherMixer::kMamba,
     .mamba = {.heads = {.key = "mamba_num_heads", .fallback = 128},
               .head_size = {.key = "mamba_head_dim", .fallback = 64},
               .groups = {.key = "n_groups", .fallback = 8},
               .state_size = {.key = "ssm_state_size", .fallback = 128},
               .taps = {.key = "conv_kernel", .fallback = 4},
               .kernel_bias = {.key = "use_conv_bias", .fallback = true},
               .projection_bias = {.key = "use_bias"}},
     .has_single_blocks = true,
     .positions = Positions::kImplicit,
     .mlp = {.has_gate = false,
             .activation = {.key = "mlp_hidden_act", .fallback = Activation::kSquaredRelu}},
     .experts = {.count = {"n_routed_experts", "expert_count", 8},
                 .chosen = {"num_experts_per_tok", "expert_used_count", 2},
                 .width = {"moe_intermediate_size", "expert_feed_forward_length", 7688},
                 .router = {.is_sigmoid = true,
                            .normalizes = {"norm_topk_prob", "expert_weights_norm", true},
                            .scale = {"routed_scaling_factor", "expert_weights_scale", 1},
                            .has_choice_bias = kAlways,
                            .groups = {"n_group", "expert_group_count", 1},
                            .chosen_groups = {"topk_group", "expert_group_used_count", 1}},
                 .companion = Companion::kShared,
                 .shared_width = {"moe_shared_expert_intermediate_size",
                                  "expert_shared_feed_forward_length", 7688},
                 .latent_width = {"moe_latent_size", "moe_latent_size"}},
     .norms = {.default_epsilon = 1e-5},
     .keys = {.epsilon = "layer_norm_epsilon",
              .ignored = "time_step_* mamba_* *chunk_size expand mtp_* num_nextn_predict_layers "
                         "num_logits_to_keep n_shared_experts "
                         "moe_shared_expert_overlap residual_in_fp32 rescale_prenorm_residual "
                         "use_mamba_kernels rms_norm_eps norm_eps "
                         "rope_theta partial_rotary_factor attention_head_dim num_hidden_layers"},
     .defaults = {.kv_heads = 8, .head_size = 128, .context = 4096},
     .checkpoint = {.renamed_modules = kNemotronModules, .respellings = kNemotronSpellings},
     .gguf = {.renamed_tensors = kNemotronTensors}},
    {.name = "qwen3_vl_text",
     .gguf_name = "qwen3vl",
     .multimodal_name = "qwen3_vl",
     .attention = {.norms = QkNorms::kEachHead},
     .rope = {.default_base = 5e5},
     .mlp = {.bias = kNever},
     .keys = {.ignored = "mrope_*"},
     .defaults = {.kv_heads = 32, .head_size = 128, .context = 128000}},
};

std::vector<std::string> NamesIn(std::string_view list) {
  return absl::StrSplit(list, ' ', absl::SkipEmpty());
}

}  // namespace

const Family* FindFamily(std::string_view name, std::string_view Family::* field) {
  const Family* found = std::ranges::find_if(kFamilies, [&](const Family& family) {
    return std::ranges::count(NamesIn(family.*field), name) > 0;
  });
  return found == std::end(kFamilies) ? nullptr : found;
}

std::vector<std::string> FamilyNames(std::string_view Family::* field) {
  std::vector<std::string> names;
  for (const Family& family : kFamilies)
    std::ranges::move(NamesIn(family.*field), std::back_inserter(names));
  return names;
}

// A family's later generations and variants mostly keep the start of its name.
std::string DescribeUnknownFamily(std::string_view name, std::span<const std::string> known) {
  const auto distance = [&](const std::string& other) {
    const auto common = std::ranges::mismatch(name, other).in1 - name.begin();
    return std::pair(common >= 3 ? -common : 0, EditDistance(name.substr(0, 64), other));
  };
  return StrCat("npuc does not know that family; the nearest that it does is '",
                std::ranges::min(known, {}, distance), "'");
}

}  // namespace npuc
