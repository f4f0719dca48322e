#pragma once

#include "frontends/keys.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// The headers of a GGUF file of version 1 to 3, or of all the parts of a split one.
struct GgufFile {
  static StatusOr<GgufFile> Open(const fs::path& path);

  // Here a long list is only described, as "32000 strings".
  Keys metadata;
  std::map<std::string, std::vector<std::string>> string_lists;
  std::map<std::string, std::vector<double>> number_lists;
  // Their data is of uint8.
  StoredTensors tensors;
};

// For "X-00002-of-00003.gguf", the name of another of the parts, counted from 0. Nothing for a name
// of any other form.
std::optional<std::string> NameOfPart(const std::string& name, int64_t part);

}  // namespace npuc
