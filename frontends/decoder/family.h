#pragma once

#include <cstdint>
#include <string>

namespace npuc {

// What sets a family apart from Llama, and the defaults of its config.json.
struct Family {
  enum class Biases : uint8_t { kNone, kIfConfigured, kOnQkv };
  // Which layers have a window, where config.json has no layer_types.
  enum class Windows : uint8_t { kNone, kAll, kFromLayerOn, kAllButEveryNth };

  // The model_type of config.json, and the general.architecture of a GGUF file.
  std::string_view name;
  std::string_view gguf_name = name;

  Biases biases = Biases::kIfConfigured;
  Windows windows = Windows::kNone;
  int64_t window_period = 0;
  // A norm over each head of Q and K.
  bool has_head_norms = false;
  // A norm on the results of attention and MLP.
  bool has_post_norms = false;
  // Q, K and V are one matrix, and so are gate and up.
  bool packs_projections = false;
  bool may_rotate_in_part = false;
  // Layers with a window have rotary frequencies of their own.
  bool has_local_rope = false;
  bool caps_scores = false;
  bool has_multipliers = false;
  // Gelu, an embedding times Sqrt(hidden size), and gains that a checkpoint stores less 1.
  bool is_gemma = false;
  // A GGUF file has the rows of Q and K reordered, so that neighbours rotate together.
  bool gguf_interleaves = false;

  // 0 for hidden size / heads, and for as many as there are heads.
  int64_t default_head_size = 0;
  int64_t default_kv_heads = 0;
  int64_t default_context = 2048;
  int64_t default_window = 0;
  double default_epsilon = 1e-6;
  double default_rope_base = 1e4;
};

// Null if no family has that name in that place.
const Family* FindFamily(std::string_view name, std::string_view Family::* place);
// "llama, mistral, ...".
std::string FamilyNames(std::string_view Family::* place);

}  // namespace npuc
