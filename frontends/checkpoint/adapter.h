// A LoRA adapter, as peft saves it.
#pragma once

#include "frontends/decoder/family.h"
#include "frontends/stored_tensors.h"

namespace npuc {

inline constexpr std::string_view kAdapterConfigFile = "adapter_config.json";
inline constexpr const char* kAdapterWeightsFile = "adapter_model.safetensors";

// Merges the adapter in `folder` into the tensors, which must have their plain names. `is_tied`
// says whether the head shares the embedding's matrix. Gives the number of tensors that changed,
// and refuses any other kind of adapter.
StatusOr<int> MergeAdapter(const fs::path& folder, const Family& family, bool is_tied,
                           StoredTensors& tensors);

// The error for an adapter that was given in place of a model.
Status RefuseLoneAdapter(const fs::path& folder);

}  // namespace npuc
