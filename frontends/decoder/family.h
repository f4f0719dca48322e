// A model family, as a row of data. Every field defaults to Llama's value and decides one thing.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "frontends/decoder/roles.h"

namespace npuc {

enum class Activation : uint8_t { kSilu, kGelu, kTanhGelu };

// A value that a model's settings may state. Without a key, the value is always `fallback`.
template <typename T>
struct Setting {
  // The key in config.json.
  std::string_view key = {};
  // The key in a GGUF file, without the architecture's prefix.
  std::string_view gguf_key = {};
  T fallback = {};
};

// Where Q and K have an RMS norm.
enum class QkNorms : uint8_t { kNone, kEachHead, kEachHeadAfterRotation, kAllHeadsAtOnce };

struct AttentionTraits {
  // Whether Q, K and V are stored as one matrix.
  bool packs_qkv = false;
  QkNorms norms = QkNorms::kNone;
  // Whether each head of V has an RMS norm with no gain.
  bool normalizes_values = false;
  // Whether each head has a learned score that takes part in the softmax, and has no value.
  bool has_sinks = false;
  // Whether each head of Q is followed by a gate for that head's result.
  bool has_gate = false;
  // The head size of the layers with no window. 0 stands for the other layers'.
  Setting<int64_t> global_head_size = {};
  // Whether the layers with no window have no V of their own, and take K's projection for it.
  Setting<bool> global_values_are_keys = {};
  // So many of the last layers read the keys and values of the last earlier layer of their kind.
  Setting<int64_t> sharing_layers = {};
  // Which projections of a checkpoint have a bias. In a GGUF file, the tensors alone decide.
  Setting<bool> qkv_bias = {.key = "attention_bias"};
  Setting<bool> output_bias = {.key = "attention_bias"};
  // Multiplies the scores. 0 stands for 1 / sqrt(query_scalar), and so does a GGUF file's silence.
  Setting<double> scale = {};
  // 0 stands for the head size. GGUF files have no key for it.
  Setting<double> query_scalar = {};
  // If false, the scores are not multiplied by the scale.
  Setting<bool> is_scaled = {.fallback = true};
  // Whether the scores of layer i are also divided by i + 1.
  Setting<bool> divides_by_depth = {};
  // Whether each layer also attends to an encoder's states. npuc refuses such a model.
  Setting<bool> has_cross_attention = {};
  // Scores become cap * tanh(score / cap). 0 for no cap.
  Setting<double> score_cap = {};
};

// Sliding-window attention.
struct WindowTraits {
  // Which layers have the window, if config.json has no layer_types.
  enum class Pattern : uint8_t {
    kAll,
    // The layers from config.json's max_window_layers on.
    kFromLayerOn,
    // All but the last layer of every `period`. llama.cpp applies only this pattern.
    kAllButEveryNth,
    // The layers that do not rotate.
    kUnrotated,
  };

  // Whether a checkpoint's sliding_window has any effect.
  Setting<bool> enabled = {};
  Pattern pattern = Pattern::kAll;
  Setting<int64_t> period = {};
  // Whether the last layer has no window, whatever the settings say.
  bool spares_last_layer = false;
};

// The mixer that a family has in some layers, in place of attention.
enum class OtherMixer : uint8_t { kNone, kShortConvolution, kDeltaRule };

// How a model knows where a token stands.
enum class Positions : uint8_t {
  // Queries and keys are rotated, as RopeTraits describes.
  kRotary,
  // A table has a row for each position, which is added to the token's embedding.
  kLearned,
};

// Rotary position embedding (RoPE).
struct RopeTraits {
  double default_base = 1e4;
  // If set, windowed layers have a RoPE of their own, and this is its default base.
  std::optional<double> default_local_base = {};
  // Whether partial_rotary_factor may be below 1.
  bool may_rotate_in_part = false;
  double default_rotated_share = 1;
  // As JSON, the rope_parameters that transformers assumes if config.json has none.
  std::string_view default_parameters = {};
  // The last layer of every so many does not rotate, unless no_rope_layers says otherwise. 0 for
  // none.
  Setting<int64_t> unrotated_period = {};
  // If set, nothing rotates unless this key of config.json says "rope".
  std::string_view switch_key = {};
  // Whether a "dynamic" RoPE with an `alpha` has a larger base from the start.
  bool takes_alpha = false;
  // Whether llama_4_scaling_beta makes the queries grow with their position.
  bool grows_queries = false;
  // Values of rope_type that mean "longrope" in this family.
  std::span<const std::string_view> longrope_aliases = {};
};

struct MlpTraits {
  bool has_gate = true;
  // Whether gate and up are stored as one matrix.
  bool packs_gate_up = false;
  // Whether the projections of a checkpoint have a bias.
  Setting<bool> bias = {.key = "mlp_bias"};
  Setting<Activation> activation = {.key = "hidden_act", .fallback = Activation::kSilu};
  // Whether the stated width is cut to two thirds and rounded, as LFM2's block_* keys say.
  bool adjusts_width = false;
  // Whether the layers that share keys and values have twice the width.
  Setting<bool> doubles_when_sharing = {};
};

// A mixture of SwiGLU experts in place of the MLP: (up + beta) * gate * sigmoid(alpha * gate).
struct ExpertTraits {
  // 0 for a family with no experts.
  Setting<int64_t> count = {};
  Setting<int64_t> chosen = {};
  // 0 stands for the MLP's width.
  Setting<int64_t> width = {};
  // Whether the chosen experts' weights are scaled to a sum of 1.
  Setting<bool> normalizes = {.fallback = true};
  // Whether decoder_sparse_step and mlp_only_layers leave some layers an MLP.
  bool may_skip_layers = false;
  // Whether the router and the experts of a checkpoint have biases.
  bool has_biases = false;
  Setting<double> alpha = {.fallback = 1};
  float beta = 0;
  // The bound on gate and up. 0 for none.
  Setting<double> limit = {};
};

// Gemma 4's inputs for each layer.
struct LayerInputTraits {
  // 0 for none.
  Setting<int64_t> width = {};
  // Whether a stored factor multiplies the residual stream at the end of each layer.
  bool scales_layers = false;
};

struct NormTraits {
  enum class Kind : uint8_t { kRms, kLayerNorm };

  // The norm before each block and before the head.
  Kind kind = Kind::kRms;
  bool has_input_norms = true;
  // Whether a block's result has an RMS norm before it joins the residual stream.
  bool has_output_norms = false;
  // Added to the gains of a checkpoint. GGUF files store them with the offset included.
  float gain_offset = 0;
  double default_epsilon = 1e-6;
};

// Factors on the activations outside the blocks.
struct ScaleTraits {
  enum class EmbeddingScale : uint8_t { kOne, kSqrtOfHiddenSize };

  // The embedding is multiplied by both the scale and the multiplier.
  EmbeddingScale embedding_scale = EmbeddingScale::kOne;
  Setting<double> embedding_multiplier = {.fallback = 1};
  // Multiplies each block's result before it joins the residual stream.
  Setting<double> residual_multiplier = {.fallback = 1};
  Setting<double> logit_divisor = {.fallback = 1};
  // Logits become cap * tanh(logit / cap). 0 for no cap.
  Setting<double> logit_cap = {};
};

// The keys of config.json that state the sizes. An empty key leaves the size at its default.
struct ConfigKeys {
  std::string_view layers = "num_hidden_layers";
  std::string_view hidden = "hidden_size";
  std::string_view intermediate = "intermediate_size";
  std::string_view heads = "num_attention_heads";
  std::string_view kv_heads = "num_key_value_heads";
  std::string_view head_size = "head_dim";
  std::string_view context = "max_position_embeddings";
  std::string_view epsilon = "rms_norm_eps";
  // The keys that have no effect in transformers, as patterns in which `*` stands for any text.
  std::string_view ignored = {};
};

// The defaults of transformers for the keys that config.json leaves out.
struct ConfigDefaults {
  // If unset, the key is required.
  std::optional<int64_t> heads = {};
  std::optional<int64_t> vocabulary = {};
  // The MLP's width, as a multiple of the hidden size. If unset, the width's key is required.
  std::optional<int64_t> mlp_ratio = {};
  // If unset, the number of query heads.
  std::optional<int64_t> kv_heads = {};
  // If unset, hidden size / heads.
  std::optional<int64_t> head_size = {};
  int64_t context = 2048;
  int64_t window = 0;
  // Whether the head shares the embedding's matrix.
  bool ties_embeddings = false;
};

struct RenamedModule {
  Role role;
  std::string_view module;
};

// The conventions of llama.cpp and its converter.
struct GgufTraits {
  // Whether the rows of Q and K are reordered so that RoPE rotates adjacent pairs.
  bool interleaves_qk = false;
  // The window if the file states none. 0 for no window.
  int64_t default_window = 0;
  // A model with this many layers has hidden size / heads as its query scalar. No key says so, and
  // llama.cpp recognizes the 27B models of Gemma 2 and 3 in this way.
  std::optional<int64_t> depth_with_hidden_query_scalar = {};
  // The tensors whose names differ from the table in roles.cc.
  std::span<const RenamedModule> renamed_tensors = {};
  // Whether nothing rotates if rope.scaling.finetuned is false.
  bool finetuned_switches_rope = false;
};

// How a checkpoint names and stores its tensors.
struct CheckpointTraits {
  // The module that holds everything but the head, and the list of layers in that module.
  std::string_view body = "model";
  std::string_view layers = "layers";
  // The modules whose names differ from the table in roles.cc.
  std::span<const RenamedModule> renamed_modules = {};
  // Whether the float matrices of the layers are stored as [inputs, outputs].
  bool stores_inputs_first = false;
  // Whether RoPE rotates adjacent pairs of Q and K.
  bool interleaves_qk = false;
  // Whether the experts' gate and up alternate, and their floats are [experts, inputs, outputs].
  bool interleaves_experts = false;
  // The suffixes of saved tensors that are no weights, such as a causal mask.
  std::span<const std::string_view> buffers = {};
};

// A setting that asks for a part that npuc lacks, unless it is false or 0.
struct Unsupported {
  std::string_view key;
  std::string_view part;
  // Whether transformers assumes the part if the key is absent.
  bool is_default = false;
};

struct Family {
  // The model_type of config.json.
  std::string_view name;
  // The general.architecture of a GGUF file. Empty if the family has none of its own.
  std::string_view gguf_name = name;
  // The model_type of a multimodal model that has this family as its text_config, unless that
  // names another.
  std::string_view multimodal_name = {};

  AttentionTraits attention = {};
  WindowTraits windows = {};
  OtherMixer other_mixer = OtherMixer::kNone;
  Positions positions = Positions::kRotary;
  RopeTraits rope = {};
  MlpTraits mlp = {};
  ExpertTraits experts = {};
  LayerInputTraits layer_inputs = {};
  NormTraits norms = {};
  ScaleTraits scales = {};
  ConfigKeys keys = {};
  ConfigDefaults defaults = {};
  CheckpointTraits checkpoint = {};
  GgufTraits gguf = {};
  Unsupported unsupported = {};
};

// The family whose `field`, such as &Family::gguf_name, equals `name`. Null if there is none.
const Family* FindFamily(std::string_view name, std::string_view Family::* field);
// The `field` of all families, for messages: "llama, mistral, ...".
std::string FamilyNames(std::string_view Family::* field);

}  // namespace npuc
