// A model family, as a row of data. Every field defaults to Llama's value and decides one thing.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "frontends/decoder/roles.h"

namespace npuc {

enum class Activation : uint8_t { kSilu, kGelu, kTanhGelu, kSquaredRelu };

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

// The projection whose sigmoid multiplies the attention's result.
enum class AttentionGate : uint8_t {
  kNone,
  // In Q's matrix, where each head is followed by its gate.
  kBesideQueries,
  // A matrix of its own, with a row for each element of the result or for each head.
  kEachElement,
  kEachHead,
};

struct AttentionTraits {
  // Whether Q, K and V are stored as one matrix.
  bool packs_qkv = false;
  QkNorms norms = QkNorms::kNone;
  // Whether each head of V has an RMS norm with no gain.
  bool normalizes_values = false;
  // Whether each head has a learned score that takes part in the softmax, and has no value.
  bool has_sinks = false;
  AttentionGate gate = AttentionGate::kNone;
  // A checkpoint may turn the gate off.
  Setting<bool> is_gated = {.fallback = true};
  // If not 0, a checkpoint stores no gains for the norms of Q and K. Q has this gain, and K has 1.
  Setting<double> query_gain = {};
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
    // The same as kAllButEveryNth, but counted back from the last layer, which has no window.
    kAllButEveryNthFromEnd,
  };

  // Whether a checkpoint's sliding_window has any effect.
  Setting<bool> enabled = {};
  Pattern pattern = Pattern::kAll;
  Setting<int64_t> period = {};
  // Whether the last layer has no window, whatever the settings say.
  bool spares_last_layer = false;
};

// The mixer that a family has in some layers, in place of attention.
enum class OtherMixer : uint8_t { kNone, kShortConvolution, kDeltaRule, kMamba };

// The sizes of Mamba 2, as config.json states them. All GGUF files have the same keys for them.
struct MambaTraits {
  Setting<int64_t> heads = {};
  Setting<int64_t> head_size = {};
  // If not 0, the heads together are so many times as wide as the model.
  Setting<int64_t> expansion = {};
  Setting<int64_t> groups = {};
  Setting<int64_t> state_size = {};
  Setting<int64_t> taps = {};
  Setting<bool> kernel_bias = {};
  Setting<bool> projection_bias = {};
};

// How a model knows where a token stands.
enum class Positions : uint8_t {
  // Queries and keys are rotated, as RopeTraits describes.
  kRotary,
  // A table has a row for each position, which is added to the token's embedding.
  kLearned,
  // Only the order of the recurrent layers tells.
  kImplicit,
};

// Rotary position embedding (RoPE).
struct RopeTraits {
  double default_base = 1e4;
  // If set, windowed layers have a RoPE of their own, and this is its default base.
  std::optional<double> default_local_base = {};
  // Whether partial_rotary_factor may be below 1.
  bool may_rotate_in_part = false;
  double default_rotated_share = 1;
  // Whether the type "default" means "proportional", as in the code that comes with the model.
  bool is_always_proportional = false;
  // As JSON, the rope_parameters that transformers assumes if config.json has none.
  std::string_view default_parameters = {};
  // The last layer of every so many does not rotate, unless no_rope_layers says otherwise. 0 for
  // none.
  Setting<int64_t> unrotated_period = {};
  // Whether only the layers with a window rotate. In config.json, layer_rope_theta says so.
  bool rotates_only_windows = false;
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

// How a token chooses its experts, and what each then counts.
struct RouterTraits {
  // The shares are a softmax over all experts, or else each expert's own sigmoid.
  bool is_sigmoid = false;
  // Whether the chosen experts' shares are scaled to a sum of 1, after `epsilon` is added to it.
  Setting<bool> normalizes = {.fallback = true};
  double epsilon = 0;
  Setting<double> scale = {.fallback = 1};
  // Whether a stored bias counts for the choice, though not for the shares.
  Setting<bool> has_choice_bias = {};
  // The experts form so many groups, and only those of the best groups can be chosen.
  Setting<int64_t> groups = {.fallback = 1};
  Setting<int64_t> chosen_groups = {.fallback = 1};
};

// A mixture of experts in place of the MLP, and with its activation. SwiGLU is
// (up + beta) * gate * sigmoid(alpha * gate).
struct ExpertTraits {
  enum class Companion : uint8_t {
    kNone,
    // An MLP that every token passes, and whose result is added.
    kShared,
    // The same, times the sigmoid of a projection to one number.
    kGatedShared,
    // The layer keeps its MLP, and each of the two has norms of its own.
    kOwnNorms,
  };

  // For a family in which a switch turns the experts on.
  Setting<bool> enabled = {.fallback = true};
  // 0 for a family with no experts.
  Setting<int64_t> count = {};
  Setting<int64_t> chosen = {};
  // 0 stands for the MLP's width.
  Setting<int64_t> width = {};
  RouterTraits router = {};
  Companion companion = Companion::kNone;
  // The shared MLP's width. 0 stands for the MLP's.
  Setting<int64_t> shared_width = {};
  // If not 0, the experts work at this width, between two more projections.
  Setting<int64_t> latent_width = {};
  // So many of the first layers have an MLP.
  Setting<int64_t> dense_layers = {};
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
  Setting<bool> has_output_norms = {};
  // The epsilon of those norms. 0 stands for that of the others.
  Setting<double> output_epsilon = {};
  // Whether the embedding has an RMS norm with no gain.
  bool normalizes_embedding = false;
  // Added to the gains of a checkpoint. GGUF files store them with the offset included.
  float gain_offset = 0;
  bool offsets_final_gain = true;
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
  Setting<double> logit_multiplier = {.fallback = 1};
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
  // Of a short convolution.
  int64_t taps = 3;
  // Whether the head shares the embedding's matrix.
  bool ties_embeddings = false;
};

// A part of a tensor's name that some checkpoints have, and what npuc knows it as.
struct Respelling {
  std::string_view stored;
  std::string_view plain;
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
  // Whether gate and up are two tensors, though a checkpoint has one.
  bool splits_gate_up = false;
};

// How a checkpoint names and stores its tensors.
struct CheckpointTraits {
  // The module that holds everything but the head, and the list of layers in that module.
  std::string_view body = "model";
  std::string_view layers = "layers";
  // The modules whose names differ from the table in roles.cc.
  std::span<const RenamedModule> renamed_modules = {};
  std::span<const Respelling> respellings = {};
  // Whether the float matrices of the layers are stored as [inputs, outputs].
  bool stores_inputs_first = false;
  // Whether RoPE rotates adjacent pairs of Q and K.
  bool interleaves_qk = false;
  // Whether the experts' gate and up alternate, and their floats are [experts, inputs, outputs].
  bool interleaves_experts = false;
  // The suffixes of saved tensors that are no weights, such as a causal mask.
  std::span<const std::string_view> buffers = {};
};

struct Family {
  // The model_type of config.json.
  std::string_view name;
  // The general.architecture of its GGUF files, or several with spaces between them. Empty if the
  // family has none of its own.
  std::string_view gguf_name = name;
  // Likewise, the model_type of multimodal models that have this family as their text_config,
  // unless
  // that names another.
  std::string_view multimodal_name = {};

  AttentionTraits attention = {};
  WindowTraits windows = {};
  OtherMixer other_mixer = OtherMixer::kNone;
  MambaTraits mamba = {};
  // Whether a layer has either a mixer or a feed-forward part, and not both.
  bool has_single_blocks = false;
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
};

// The family whose `field`, such as &Family::gguf_name, has `name`. Null if there is none.
const Family* FindFamily(std::string_view name, std::string_view Family::* field);

// The names in that field of all families.
std::vector<std::string> FamilyNames(std::string_view Family::* field);

// For a message about a `name` that no family has: "npuc does not know that family; the nearest
// that it does is 'qwen3'".
std::string DescribeUnknownFamily(std::string_view name, std::span<const std::string> known);

}  // namespace npuc
