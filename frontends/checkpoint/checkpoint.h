#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// A Hugging Face folder with config.json and safetensors, or a folder in Mistral's own format.
struct Checkpoint {
  // `file` is as for ReadSafetensors().
  static StatusOr<Checkpoint> Open(const fs::path& folder, const std::string& file);

  // Merges the LoRA adapter in the folder `adapter`, unless that path is empty. Fails if a tensor
  // is missing, or if the model that config.json describes would not use a tensor.
  StatusOr<Decoder> ReadDecoder(const fs::path& adapter, std::vector<std::string>& warnings,
                                Purpose purpose = Purpose::kGenerating) const;

  // In the terms of config.json, whatever the file.
  Keys config;
  // The settings' quantization_config, or else ModelOpt's hf_quant_config.json. May be empty.
  Keys quantization;
  StoredTensors tensors;
};

}  // namespace npuc
