#include "frontends/checkpoint/checkpoint.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "frontends/checkpoint/adapter.h"
#include "frontends/checkpoint/config.h"
#include "frontends/checkpoint/names.h"
#include "frontends/checkpoint/safetensors.h"
#include "frontends/checkpoint/tensor_reader.h"
#include "frontends/checkpoint/unknown_keys.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc {
namespace {

StatusOr<StoredTensors> WithPlainNames(const Family& family, const StoredTensors& tensors) {
  StoredTensors renamed;
  for (StoredTensor tensor : tensors.all()) {
    tensor.name = PlainName(family, tensor.name);
    ABSL_RETURN_IF_ERROR(renamed.Add(std::move(tensor)));
  }
  return renamed;
}

// Whether an unused tensor is harmless. Old releases of transformers saved the RoPE frequencies,
// and GPTQ tools save a bias of zeros for every matrix.
bool ChangesNothing(const Family& family, const StoredTensor& tensor) {
  const auto ends_with = [&](std::string_view suffix) { return tensor.name.ends_with(suffix); };
  return ends_with("rotary_emb.inv_freq") ||
         std::ranges::any_of(family.checkpoint.buffers, ends_with) ||
         (ends_with(".bias") && tensor.data.IsFilledWith(0));
}

bool IsForOtherMedia(const StoredTensor* tensor) {
  constexpr std::string_view kModules[] = {"vision_tower.", "multi_modal_projector.",
                                           "visual.",       "embed_vision.",
                                           "audio_tower.",  "embed_audio."};
  return std::ranges::any_of(
      kModules, [&](std::string_view module) { return absl::StrContains(tensor->name, module); });
}

}  // namespace

StatusOr<Checkpoint> Checkpoint::Open(const fs::path& folder, const std::string& single) {
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, "config.json"));
  ABSL_ASSIGN_OR_RETURN(Keys config, Keys::Load(path));
  ABSL_ASSIGN_OR_RETURN(StoredTensors tensors, ReadSafetensors(folder, single));
  return Checkpoint{std::move(config), std::move(tensors)};
}

StatusOr<Decoder> Checkpoint::ReadDecoder(const fs::path& adapter,
                                          std::vector<std::string>& warnings) {
  ABSL_ASSIGN_OR_RETURN(Decoder decoder, ReadSettings(config));
  const Family& family = *decoder.family;
  ABSL_ASSIGN_OR_RETURN(tensors, WithPlainNames(family, tensors));
  if (!adapter.empty()) {
    ABSL_ASSIGN_OR_RETURN(const int count,
                          MergeAdapter(adapter, family, TiesEmbeddings(config, family), tensors));
    warnings.push_back(StrCat("a LoRA adapter is merged into ", Plural(count, "tensor")));
  }
  ABSL_RETURN_IF_ERROR(ReadCheckpointTensors(config, tensors, decoder));

  std::vector<const StoredTensor*> unused = tensors.Unused();
  std::erase_if(unused, [&](const StoredTensor* each) { return ChangesNothing(family, *each); });
  const bool hears = config.Has("audio_config");
  if ((config.Has("vision_config") || hears) && std::erase_if(unused, IsForOtherMedia) > 0) {
    warnings.push_back(
        StrCat("only the language model is compiled, and not the part that sees images",
               hears ? " or hears sound" : ""));
  }
  if (std::erase_if(unused,
                    [](const StoredTensor* each) { return each->name.starts_with("mtp."); }) > 0)
    warnings.emplace_back("the layers that draft further tokens (mtp) are left out");
  ABSL_RETURN_IF_ERROR(RefuseUnused(unused, family.name));
  WarnOfUnknownKeys("config.json", UnknownKeys(config, family.keys.ignored), warnings);
  return decoder;
}

}  // namespace npuc
