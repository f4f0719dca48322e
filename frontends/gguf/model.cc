#include "frontends/gguf/model.h"

#include <algorithm>

#include "frontends/decoder/settings.h"
#include "frontends/gguf/dialects.h"
#include "frontends/gguf/layers.h"
#include "frontends/gguf/settings.h"
#include "frontends/gguf/tensor_reader.h"

namespace npuc {
namespace {

// Ollama's files of Gemma 3 have errors that Ollama corrects by the number of layers: the 1B model
// states a cap on its logits that it does not have, and the larger models lack their RoPE's factor.
struct OllamaCorrections {
  static OllamaCorrections Of(const GgufFile& file, const DecoderSizes& sizes) {
    if (!IsOllamasGemma(file)) return {};
    const bool is_large = sizes.layers == 34 || sizes.layers == 48 || sizes.layers == 62;
    return {.base = 1e6, .factor = is_large ? 8.0 : 1.0, .has_no_logit_cap = sizes.layers == 26};
  }

  double base = 1e4;
  double factor = 1;
  bool has_no_logit_cap = false;
};

bool IsZero(const Keys& keys, std::string_view key) {
  return !keys.Has(key) || keys.Shown(key) == "0.0";
}

void ReadRopes(const Keys& keys, const OllamaCorrections& usual, Decoder& decoder) {
  const int64_t head_size = decoder.sizes.head_size;
  const int64_t rotated = keys.Size("rope.dimension_count", head_size);
  if (rotated > head_size || rotated % 2 != 0)
    return keys.Refuse("rope.dimension_count", "it must be whole pairs of a head");
  const double base =
      keys.Positive("rope.freq_base", keys.Positive("rope.global.freq_base", usual.base));
  Rope rope = Rope::Plain(base, rotated);
  const Keys scaling = keys.Prefixed("rope.scaling.");
  const std::string type = scaling.Text("type", "linear");
  const double factor =
      scaling.Positive("factor", keys.Positive("rope.scale_linear", usual.factor));
  rope.scale = scaling.Positive("attn_factor", 1);
  if (type == "linear") {
    rope.Divide(factor);
  } else if (type == "yarn") {
    const auto original =
        static_cast<double>(scaling.Size("original_context_length", decoder.sizes.context));
    rope.StretchAsYarn({factor, base, original,
                        scaling.Positive("yarn_beta_fast", scaling.Positive("beta_fast", 32)),
                        scaling.Positive("yarn_beta_slow", scaling.Positive("beta_slow", 1))});
    rope.scale *= Rope::YarnScale(factor);
    if (decoder.family->rope.grows_queries && !IsZero(scaling, "yarn_log_multiplier"))
      rope.scale /= Rope::YarnScale(factor, scaling.Positive("yarn_log_multiplier"));
  } else if (type != "none" && type != "longrope") {
    scaling.Refuse("type", "npuc has only linear, yarn and longrope");
  }
  if (decoder.family->gguf.finetuned_switches_rope && !scaling.Flag("finetuned", true)) return;
  decoder.ropes = {std::move(rope)};
  if (decoder.family->rope.grows_queries && !IsZero(keys, "attention.temperature_scale")) {
    decoder.query_growth =
        Decoder::QueryGrowth{keys.Positive("attention.temperature_scale"),
                             scaling.Size("original_context_length", decoder.sizes.context)};
  }
  if (const std::optional<double> local = decoder.family->rope.default_local_base) {
    const int64_t local_size = keys.Size("attention.key_length_swa", head_size);
    const int64_t local_rotated =
        keys.Size("rope.dimension_count_swa", local_size == head_size ? rotated : local_size);
    if (local_rotated > local_size || local_rotated % 2 != 0)
      return keys.Refuse("rope.dimension_count_swa", "it must be whole pairs of a head");
    decoder.ropes.push_back(Rope::Plain(
        keys.Positive("rope.freq_base_swa", keys.Positive("rope.local.freq_base", local)),
        local_rotated));
  }
}

// Refuses the keys that would change the model in a way that npuc does not implement.
void RefuseUnhandled(const Keys& keys, const Family& family, const DecoderSizes& sizes) {
  if (keys.Integer("expert_count", 0) != 0 && family.experts.count.fallback == 0)
    keys.Refuse("expert_count", "npuc reads no experts in this architecture");
  if (keys.Has("attention.value_length_swa") &&
      keys.Size("attention.value_length_swa") != keys.Size("attention.key_length_swa"))
    keys.Refuse("attention.value_length_swa", "values must be as long as keys");
  if (keys.Size("attention.value_length", sizes.head_size) != sizes.head_size)
    keys.Refuse("attention.value_length", "values must be as long as keys");
  if (!keys.Flag("attention.causal", true))
    keys.Refuse("attention.causal", "npuc has only causal attention");
  for (const char* key :
       {"rope.scaling.yarn_log_multiplier", "rope.scaling.yarn_ext_factor",
        "rope.scaling.yarn_attn_factor", "attention.max_alibi_bias", "attention.clamp_kqv"}) {
    if (family.rope.grows_queries && std::string_view(key).ends_with("log_multiplier")) continue;
    if (keys.Has(key)) keys.Refuse(key, "npuc does not have that");
  }
}

}  // namespace

DecoderSizes ReadSizes(const GgufFile& file) {
  const Keys keys = SettingsOf(file);
  DecoderSizes sizes{.layers = keys.Size("block_count"),
                     .hidden = keys.Size("embedding_length"),
                     .intermediate = FirstSize(file, "feed_forward_length"),
                     .heads = FirstSize(file, "attention.head_count"),
                     .context = keys.Size("context_length")};
  // The layers that draft further tokens come last.
  sizes.layers = std::max<int64_t>(sizes.layers - keys.Count("nextn_predict_layers"), 1);
  sizes.kv_heads = FirstSize(file, "attention.head_count_kv", sizes.heads);
  sizes.head_size = keys.Size("attention.key_length", sizes.hidden / sizes.heads);
  const StoredTensor* embedding =
      file.tensors.Find(StrCat(NamesOf(Role::kEmbedding).gguf, ".weight"));
  sizes.vocabulary =
      embedding && !embedding->dims.empty() ? std::max<int64_t>(embedding->dims[0], 1) : 0;
  return sizes;
}

StatusOr<Decoder> ReadDecoder(GgufFile& file, std::vector<std::string>& warnings) {
  if (file.metadata.Text("general.type", "") == "adapter") {
    return BadInput(
        "it is a LoRA adapter, and no model; merge it into its base with llama-export-lora");
  }
  if (file.metadata.Text(kArchitectureKey) == "clip")
    return BadInput("it is only an image encoder (mmproj); give the language model's file");
  const Family* family = FindFamily(file.metadata.Text(kArchitectureKey), &Family::gguf_name);
  if (!family) {
    file.metadata.Refuse(kArchitectureKey,
                         StrCat("npuc reads only ", FamilyNames(&Family::gguf_name)));
    return file.metadata.status();
  }
  const Keys keys = SettingsOf(file);
  Decoder decoder{family, ReadSizes(file)};
  RefuseUnhandled(keys, *family, decoder.sizes);
  ABSL_RETURN_IF_ERROR(keys.status());
  ABSL_RETURN_IF_ERROR(CheckSizes(decoder.sizes));
  const auto corrections = OllamaCorrections::Of(file, decoder.sizes);
  decoder.epsilon = keys.Positive(
      "attention.layer_norm_rms_epsilon",
      family->gguf_name == "gemma3" ? std::optional(family->norms.default_epsilon) : std::nullopt);
  SettingReader::OfGguf(keys).ReadScales(decoder);
  if (corrections.has_no_logit_cap) decoder.logit_cap = 0;
  ReadRopes(keys, corrections, decoder);
  ReadLayers(file, decoder, warnings);
  ABSL_RETURN_IF_ERROR(SettingReader::OfGguf(keys).FinishLayers(decoder));

  ABSL_RETURN_IF_ERROR(ReadGgufTensors(file, decoder));
  if (const int64_t all = keys.Size("block_count"); all > decoder.sizes.layers) {
    for (int64_t layer = decoder.sizes.layers; layer < all; ++layer)
      file.tensors.Discard(StrCat("blk.", layer, "."));
    warnings.emplace_back("the layers that draft further tokens (mtp) are left out");
  }
  ABSL_RETURN_IF_ERROR(CheckUnreadKeys(file, warnings));
  std::vector<const StoredTensor*> unused = file.tensors.Unused();
  if (std::erase_if(unused, IsForOtherMedia) > 0)
    warnings.emplace_back("only the language model is compiled, and not the part that sees images");
  ABSL_RETURN_IF_ERROR(RefuseUnused(unused, family->gguf_name));
  return decoder;
}

}  // namespace npuc
