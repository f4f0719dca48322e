#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// A Hugging Face folder with config.json and safetensors.
struct Checkpoint {
  // `single` names the safetensors file. If it is empty, the shard index lists the files.
  static StatusOr<Checkpoint> Open(const fs::path& folder, const std::string& single);

  // Merges the LoRA adapter in the folder `adapter`, unless that path is empty. Fails if a tensor
  // is missing, or if the model that config.json describes would not use a tensor.
  StatusOr<Decoder> ReadDecoder(const fs::path& adapter, std::vector<std::string>& warnings);

  Keys config;
  StoredTensors tensors;
};

}  // namespace npuc
