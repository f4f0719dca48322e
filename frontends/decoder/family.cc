#include "frontends/decoder/family.h"

#include <algorithm>

namespace npuc {
namespace {

using Biases = Family::Biases;
using Windows = Family::Windows;

constexpr Family kFamilies[] = {
    {.name = "llama", .gguf_interleaves = true},
    {.name = "mistral",
     .gguf_name = "",
     .biases = Biases::kNone,
     .windows = Windows::kAll,
     .default_kv_heads = 8,
     .default_context = 131072,
     .default_window = 4096},
    {.name = "qwen2",
     .biases = Biases::kOnQkv,
     .windows = Windows::kFromLayerOn,
     .default_kv_heads = 32,
     .default_context = 32768,
     .default_window = 4096},
    {.name = "qwen3",
     .windows = Windows::kFromLayerOn,
     .has_head_norms = true,
     .default_head_size = 128,
     .default_kv_heads = 32,
     .default_context = 32768,
     .default_window = 4096},
    {.name = "phi3",
     .biases = Biases::kNone,
     .windows = Windows::kAll,
     .packs_projections = true,
     .may_rotate_in_part = true,
     .default_context = 4096,
     .default_epsilon = 1e-5},
    {.name = "gemma",
     .is_gemma = true,
     .default_head_size = 256,
     .default_kv_heads = 16,
     .default_context = 8192},
    {.name = "gemma2",
     .windows = Windows::kAllButEveryNth,
     .window_period = 2,
     .has_post_norms = true,
     .caps_scores = true,
     .is_gemma = true,
     .default_head_size = 256,
     .default_kv_heads = 4,
     .default_context = 8192,
     .default_window = 4096},
    {.name = "gemma3_text",
     .gguf_name = "gemma3",
     .windows = Windows::kAllButEveryNth,
     .window_period = 6,
     .has_head_norms = true,
     .has_post_norms = true,
     .has_local_rope = true,
     .is_gemma = true,
     .default_head_size = 256,
     .default_kv_heads = 4,
     .default_context = 131072,
     .default_window = 4096,
     .default_rope_base = 1e6},
    {.name = "granite", .has_multipliers = true, .gguf_interleaves = true},
};

}  // namespace

const Family* FindFamily(std::string_view name, std::string_view Family::* place) {
  const Family* found = std::ranges::find(kFamilies, name, place);
  return found == std::end(kFamilies) || name.empty() ? nullptr : found;
}

std::string FamilyNames(std::string_view Family::* place) {
  std::string names;
  for (const Family& family : kFamilies) {
    if (!(family.*place).empty()) names.append(names.empty() ? "" : ", ").append(family.*place);
  }
  return names;
}

}  // namespace npuc
