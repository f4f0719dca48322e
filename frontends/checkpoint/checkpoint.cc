#include "frontends/checkpoint/checkpoint.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "frontends/checkpoint/adapter.h"
#include "frontends/checkpoint/config.h"
#include "frontends/checkpoint/mistral_format.h"
#include "frontends/checkpoint/names.h"
#include "frontends/checkpoint/quantized/decode.h"
#include "frontends/checkpoint/safetensors.h"
#include "frontends/checkpoint/tensor_reader.h"
#include "frontends/checkpoint/unknown_keys.h"
#include "support/paths.h"
#include "support/text.h"
#include "weights/views/matrix_views.h"
#include "weights/views/stored_format.h"

namespace npuc {
namespace {

bool HoldsFile(const fs::path& folder, std::string_view name) {
  std::error_code ignored;
  return fs::exists(folder / name, ignored);
}

StatusOr<Keys> LoadKeys(const fs::path& folder, std::string_view name) {
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, name));
  return Keys::Load(path);
}

// params.json describes the tensors that have Mistral's names, but config.json will do for them.
StatusOr<Keys> LoadConfig(const fs::path& folder, const StoredTensors& tensors) {
  StatusOr<Keys> config = LoadKeys(folder, "config.json");
  if (!HasMistralsNames(tensors) || (config.ok() && !HoldsFile(folder, kMistralParamsFile)))
    return config;
  ABSL_ASSIGN_OR_RETURN(const Keys params, LoadKeys(folder, kMistralParamsFile));
  std::optional<int64_t> context;
  if (config.ok() && TextConfig(*config).Has("max_position_embeddings"))
    context = TextConfig(*config).Size("max_position_embeddings");
  Keys translated = ConfigOfParams(params, context);
  ABSL_RETURN_IF_ERROR(params.status());
  return translated;
}

StatusOr<Keys> LoadQuantization(const fs::path& folder, const Keys& config) {
  constexpr std::string_view kKey = "quantization_config";
  constexpr std::string_view kModelOptFile = "hf_quant_config.json";
  if (config.IsSet("compression_config")) return config.Child("compression_config");
  if (config.IsSet(kKey)) return config.Child(kKey);
  if (!HoldsFile(folder, kModelOptFile)) return TextConfig(config).Child(kKey);
  ABSL_ASSIGN_OR_RETURN(const Keys modelopt, LoadKeys(folder, kModelOptFile));
  return modelopt.Child("quantization");
}

// Whether an unused tensor is harmless. Old releases of transformers saved the RoPE frequencies,
// and GPTQ tools save a bias of zeros for every matrix.
bool ChangesNothing(const Family& family, const StoredTensor& tensor) {
  const auto ends_with = [&](std::string_view suffix) { return tensor.name.ends_with(suffix); };
  return ends_with("rotary_emb.inv_freq") ||
         std::ranges::any_of(family.checkpoint.buffers, ends_with) ||
         (ends_with(".bias") && tensor.data.IsFilledWith(0));
}

bool IsForOtherMedia(const StoredTensor& tensor) {
  constexpr std::string_view kModules[] = {
      "vision_tower.", "multi_modal_projector.", "visual.",
      "embed_vision.", "vision_embedder.",       "audio_tower.",
      "embed_audio.",  "vision_encoder.",        "vision_language_adapter.",
      "patch_merger.", "pre_mm_projector_norm.", "vision_model.",
      "connector.",    "vision_adapter.",        "vision_projection."};
  return std::ranges::any_of(
      kModules, [&](std::string_view module) { return absl::StrContains(tensor.name, module); });
}

// The language model's tensors, with their plain names.
StatusOr<StoredTensors> LanguageModelOf(const Checkpoint& checkpoint, const Family& family,
                                        std::vector<std::string>& warnings) {
  std::vector<StoredTensor> all = checkpoint.tensors.all();
  const bool is_mistrals = HasMistralsNames(checkpoint.tensors);
  for (StoredTensor& tensor : all)
    tensor.name = PlainName(family, is_mistrals ? FromMistralsName(tensor.name) : tensor.name);
  const bool hears = checkpoint.config.Has("audio_config");
  if ((checkpoint.config.Has("vision_config") || hears) &&
      std::erase_if(all, IsForOtherMedia) > 0) {
    warnings.push_back(
        StrCat("only the language model is compiled, and not the part that sees images",
               hears ? " or hears sound" : ""));
  }
  if (std::erase_if(all, [](const StoredTensor& each) { return each.name.starts_with("mtp."); }) >
      0)
    warnings.emplace_back("the layers that draft further tokens (mtp) are left out");
  if (std::erase_if(all, ScalesActivations) > 0)
    warnings.emplace_back(
        "the checkpoint's scales for activations are left out; only its weights are taken");
  StoredTensors kept;
  for (StoredTensor& tensor : all) ABSL_RETURN_IF_ERROR(kept.Add(std::move(tensor)));
  return kept;
}

// Quantization tools store [outputs, inputs], even where the family's floats are the reverse.
void OrientAsFloats(const Family& family, StoredTensors& tensors) {
  for (StoredTensor tensor : tensors.all()) {
    if (!StoresInputsFirst(family, tensor.name) || tensor.data.dtype() != DType::kFloat32 ||
        !IsQuantizedFormat(tensor.type) || tensor.dims.size() != 2)
      continue;
    tensor.data = Transposed(tensor.data);
    tensor.dims = tensor.data.dims();
    tensors.Put(std::move(tensor));
  }
}

}  // namespace

StatusOr<Checkpoint> Checkpoint::Open(const fs::path& folder, const std::string& file) {
  ABSL_ASSIGN_OR_RETURN(StoredTensors tensors, ReadSafetensors(folder, file));
  ABSL_ASSIGN_OR_RETURN(Keys config, LoadConfig(folder, tensors));
  ABSL_ASSIGN_OR_RETURN(Keys quantization, LoadQuantization(folder, config));
  return Checkpoint{std::move(config), std::move(quantization), std::move(tensors)};
}

StatusOr<Decoder> Checkpoint::ReadDecoder(const fs::path& adapter,
                                          std::vector<std::string>& warnings,
                                          Purpose purpose) const {
  ABSL_ASSIGN_OR_RETURN(Decoder decoder, ReadSettings(config, purpose));
  const Family& family = *decoder.family;
  const bool is_mistrals = HasMistralsNames(tensors);
  ABSL_ASSIGN_OR_RETURN(const QuantizationScheme scheme, QuantizationScheme::Of(quantization));
  ABSL_ASSIGN_OR_RETURN(StoredTensors own, LanguageModelOf(*this, family, warnings));
  ABSL_ASSIGN_OR_RETURN(own, DecodeWeights(std::move(own), scheme));
  OrientAsFloats(family, own);
  if (!adapter.empty()) {
    if (is_mistrals)
      return BadInput(
          "an adapter fits only a base in transformers' format, and not in Mistral's own");
    ABSL_ASSIGN_OR_RETURN(const int count,
                          MergeAdapter(adapter, family, TiesEmbeddings(config, family), own));
    warnings.push_back(StrCat("a LoRA adapter is merged into ", Plural(count, "tensor")));
  }
  const Storage storage{scheme, is_mistrals || family.checkpoint.interleaves_qk};
  ABSL_RETURN_IF_ERROR(ReadCheckpointTensors(config, storage, own, decoder));

  std::vector<const StoredTensor*> unused = own.Unused();
  std::erase_if(unused, [&](const StoredTensor* each) { return ChangesNothing(family, *each); });
  ABSL_RETURN_IF_ERROR(RefuseUnused(unused, family.name));
  WarnOfUnknownKeys(FileNameOf(config), UnknownKeys(config, family.keys.ignored), warnings);
  return decoder;
}

}  // namespace npuc
