#include "frontends/gguf/model.h"

#include <algorithm>

#include "frontends/decoder/settings.h"
#include "frontends/gguf/dialects.h"
#include "frontends/gguf/layers.h"
#include "frontends/gguf/ollama.h"
#include "frontends/gguf/rope.h"
#include "frontends/gguf/settings.h"
#include "frontends/gguf/tensor_reader.h"

namespace npuc {
namespace {

// Refuses the keys that would change the model in a way that npuc does not implement.
void RefuseUnhandled(const Keys& keys, const Decoder& decoder) {
  const Family& family = *decoder.family;
  const DecoderSizes& sizes = decoder.sizes;
  // Dense Hunyuan models count their MLP as one expert.
  if (keys.Count("expert_count") > 1 && family.experts.count.gguf_key.empty())
    keys.Refuse("expert_count", "npuc reads no experts in this architecture");
  if (keys.Has("attention.value_length_swa") &&
      keys.Size("attention.value_length_swa") != keys.Size("attention.key_length_swa"))
    keys.Refuse("attention.value_length_swa", "values must be as long as keys");
  if (keys.Size("attention.value_length", sizes.head_size) != sizes.head_size)
    keys.Refuse("attention.value_length", "values must be as long as keys");
  if (!keys.Flag("attention.causal", true) && decoder.purpose == Purpose::kGenerating)
    keys.Refuse("attention.causal", "npuc has only causal attention");
  // llama.cpp's numbers for a softmax and for sigmoids.
  if (const int64_t usual = family.experts.router.is_sigmoid ? 2 : 1;
      keys.Count("expert_gating_func", usual) != usual)
    keys.Refuse("expert_gating_func", "this architecture's router is of the other kind");
  for (const char* key : {"attention.max_alibi_bias", "attention.clamp_kqv"}) {
    if (keys.Has(key)) keys.Refuse(key, "npuc does not have that");
  }
}

}  // namespace

DecoderSizes ReadSizes(const GgufFile& file) {
  const Keys keys = SettingsOf(file);
  DecoderSizes sizes{
      .layers = keys.Size("block_count"),
      .hidden = keys.Size("embedding_length"),
      .intermediate = FirstSize(
          file, "feed_forward_length",
          keys.Has("expert_feed_forward_length") ? std::optional<int64_t>(1) : std::nullopt),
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

StatusOr<Decoder> ReadDecoder(GgufFile& file, std::vector<std::string>& warnings, Purpose purpose) {
  if (file.metadata.Text("general.type", "") == "adapter") {
    return BadInput(
        "it is a LoRA adapter, and no model; merge it into its base with llama-export-lora");
  }
  if (file.metadata.Text(kArchitectureKey) == "clip")
    return BadInput("it is only an image encoder (mmproj); give the language model's file");
  ABSL_RETURN_IF_ERROR(RestateOllamasDialect(file));
  const std::string architecture = file.metadata.Text(kArchitectureKey);
  const Family* family =
      FindFamily(architecture == kGemmaEmbedding ? "gemma3" : architecture, &Family::gguf_name);
  if (!family) {
    file.metadata.Refuse(kArchitectureKey,
                         DescribeUnknownFamily(file.metadata.Text(kArchitectureKey),
                                               FamilyNames(&Family::gguf_name)));
    return file.metadata.status();
  }
  const Keys keys = SettingsOf(file);
  Decoder decoder{family, ReadSizes(file), purpose};
  RefuseUnhandled(keys, decoder);
  ABSL_RETURN_IF_ERROR(keys.status());
  ABSL_RETURN_IF_ERROR(CheckSizes(decoder.sizes));
  decoder.epsilon = keys.Positive(
      "attention.layer_norm_rms_epsilon",
      family->gguf_name == "gemma3" ? std::optional(family->norms.default_epsilon) : std::nullopt);
  const Setting<bool>& output_norms = family->norms.has_output_norms;
  const std::string output_norm =
      StrCat("blk.0.", NamesOf(Role::kFeedForwardOutputNorm).gguf, ".weight");
  SettingReader::OfGguf(keys).ReadScales(decoder, output_norms.key.empty()
                                                      ? output_norms.fallback
                                                      : file.tensors.Find(output_norm) != nullptr);
  ReadGgufRopes(keys, decoder);
  ReadLayers(file, decoder, warnings);
  ABSL_RETURN_IF_ERROR(SettingReader::OfGguf(keys).FinishLayers(decoder));

  ABSL_RETURN_IF_ERROR(ReadGgufTensors(file, decoder));
  const size_t unread = file.tensors.Unused().size();
  for (int64_t layer = decoder.sizes.layers; layer < keys.Size("block_count"); ++layer)
    file.tensors.Discard(StrCat("blk.", layer, "."));
  // Ollama has kept them under their names in the checkpoint.
  file.tensors.Discard("mtp.");
  if (file.tensors.Unused().size() < unread)
    warnings.emplace_back("the layers that draft further tokens (mtp) are left out");

  ABSL_RETURN_IF_ERROR(CheckUnreadKeys(file, warnings));
  std::vector<const StoredTensor*> unused = file.tensors.Unused();
  if (std::erase_if(unused, IsForOtherMedia) > 0)
    warnings.emplace_back("only the language model is compiled, and not the part that sees images");
  ABSL_RETURN_IF_ERROR(RefuseUnused(unused, file.metadata.Text(kArchitectureKey)));
  return decoder;
}

}  // namespace npuc
