#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// A Hugging Face folder with config.json and safetensors.
struct Checkpoint {
  // `single` is the file of the tensors, or empty if an index lists their shards.
  static StatusOr<Checkpoint> Open(const fs::path& folder, const std::string& single);

  StatusOr<Decoder> ReadDecoder(std::vector<std::string>& warnings);

  Keys config;
  StoredTensors tensors;
};

}  // namespace npuc
