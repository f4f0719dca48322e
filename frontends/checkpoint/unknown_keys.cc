#include "frontends/checkpoint/unknown_keys.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "frontends/chat/sampling.h"

namespace npuc {
namespace {

// Keys about training, loading, generation or other media. `*` stands for any text.
constexpr std::string_view kHarmless =
    "_* *_token_id *_token_index *_token_ids *_version *dropout* *_pdrop output_* "
    "architectures auto_map model_type dtype torch_dtype initializer_range use_cache "
    "cache_implementation pretraining_tp is_llama_config transformers.js_config unsloth_* "
    "tokenizer_class return_dict torchscript use_bfloat16 tf_legacy_loss pruned_heads id2label "
    "label2id problem_type finetuning_task task_specific_params chunk_size_feed_forward "
    "gradient_checkpointing attn_implementation max_length early_stopping num_beam_groups "
    "typical_p *_ngram_size remove_invalid_values return_dict_in_generate vision_config "
    "image_* audio_config max_window_layers "
    "sliding_window_pattern sliding_window_size "
    "original_max_position_embeddings tie_word_embeddings quantization_config hidden_act "
    "hidden_activation interpolate_factor n_ctx summary_* reorder_and_upcast_attn perceiver_config "
    "pixel_shuffle_factor neftune_*";

// Features of other families, which are harmless where they are turned off.
constexpr std::string_view kHarmlessIfOff =
    "*_bias rope_interleaved use_mrope use_sliding_window is_decoder is_encoder_decoder "
    "add_cross_attention tie_encoder_decoder finetuned qk_layer_norms use_resampler";

bool Matches(std::string_view patterns, std::string_view key) {
  const std::vector<std::string_view> all = absl::StrSplit(patterns, ' ');
  return std::ranges::any_of(all, [&](std::string_view pattern) {
    const bool is_open_before = absl::ConsumePrefix(&pattern, "*");
    const bool is_open_behind = absl::ConsumeSuffix(&pattern, "*");
    if (is_open_before && is_open_behind) return absl::StrContains(key, pattern);
    if (is_open_before) return key.ends_with(pattern);
    return is_open_behind ? key.starts_with(pattern) : key == pattern;
  });
}

void Collect(const Keys& keys, const std::string& path, std::string_view ignored,
             std::vector<std::string>& unknown) {
  for (const std::string& key : keys.Unread()) {
    const bool is_harmless = Matches(kHarmless, key) || Matches(ignored, key) ||
                             DefaultSampling().contains(key) ||
                             (Matches(kHarmlessIfOff, key) && !keys.IsSet(key));
    if (!is_harmless) unknown.push_back(path + key);
  }
  for (const char* part :
       {"rope_scaling", "rope_parameters", "full_attention", "sliding_attention"}) {
    const Json* child = FindMember(keys.json(), {part});
    if (child && child->is_object())
      Collect(keys.Child(part), StrCat(path, part, "."), ignored, unknown);
  }
}

}  // namespace

std::vector<std::string> UnknownKeys(const Keys& whole, std::string_view ignored) {
  std::vector<std::string> unknown;
  // The keys around a text_config concern other media, and how those reach the language model.
  if (whole.Has("text_config")) {
    Collect(whole.Child("text_config"), "text_config.", ignored, unknown);
  } else {
    Collect(whole, "", ignored, unknown);
  }
  return unknown;
}

}  // namespace npuc
