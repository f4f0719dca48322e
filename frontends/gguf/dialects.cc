#include "frontends/gguf/dialects.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "support/json.h"

namespace npuc {
namespace {

// The keys that describe the file, its tokenizer or its origin.
constexpr std::string_view kHarmlessPrefixes[] = {
    "general.", "tokenizer.", "split.", "quantize.", "imatrix.", "training.", "mradermacher."};

// The same, after the architecture's name.
constexpr std::string_view kHarmlessSettings[] = {"vocab_size",
                                                  "tensor_data_layout",
                                                  "expert_used_count",
                                                  "expert_feed_forward_length",
                                                  "expert_shared_",
                                                  "ssm.",
                                                  "attention.layer_norm_epsilon",
                                                  "image_token_",
                                                  "vision_",
                                                  "spatial_merge_size",
                                                  "mrope_",
                                                  "rope.mrope_",
                                                  "n_deepstack_layers",
                                                  "rope.dimension_sections",
                                                  "rope.scaling.alpha",
                                                  "rope.scaling.finetuned",
                                                  "rope.scaling.original_context_length",
                                                  "vision.",
                                                  "audio.",
                                                  "mm."};

bool StartsWithAny(std::string_view key, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return key.starts_with(prefix); });
}

bool TransformsWeights(const GgufFile& file, const std::string& key) {
  for (const char* word : {"hadamard", "rotat", "transform.", "permut"}) {
    if (absl::StrContains(key, word)) return true;
  }
  const auto is_tensor = [&](const std::string& name) { return file.tensors.Find(name); };
  const Json& value = file.metadata.json()[key];
  if (value.is_string() && is_tensor(value.get<std::string>())) return true;
  return file.string_lists.contains(key) &&
         std::ranges::any_of(file.string_lists.at(key), is_tensor);
}

}  // namespace

bool IsOllamasGemma(const GgufFile& file) {
  const Json& keys = file.metadata.json();
  return keys.contains("gemma3.rope.global.freq_base") ||
         keys.contains("gemma3.mm.tokens_per_image") ||
         (keys.contains("gemma3.block_count") && keys.contains("tokenizer.ggml.add_padding_token"));
}

bool IsForOtherMedia(const StoredTensor* tensor) {
  constexpr std::string_view kPrefixes[] = {"v.", "a.", "mm.", "model.vision_tower."};
  return StartsWithAny(tensor->name, kPrefixes);
}

Status CheckUnreadKeys(const GgufFile& file, std::vector<std::string>& warnings) {
  const std::string architecture = file.metadata.Text("general.architecture") + ".";
  std::vector<std::string> unknown;
  for (std::string& key : file.metadata.Unread()) {
    if (StartsWithAny(key, kHarmlessPrefixes) ||
        (key.starts_with(architecture) &&
         StartsWithAny(std::string_view(key).substr(architecture.size()), kHarmlessSettings))) {
      continue;
    }
    if (TransformsWeights(file, key)) {
      file.metadata.Refuse(key, "npuc reads only weights that are stored with no such transform");
      return file.metadata.status();
    }
    unknown.push_back(std::move(key));
  }
  WarnOfUnknownKeys("the GGUF file", unknown, warnings);
  return OkStatus();
}

}  // namespace npuc
