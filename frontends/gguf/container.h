#pragma once

#include "frontends/keys.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// The headers of a GGUF file of version 1 to 3, or of all the parts of a split file.
struct GgufFile {
  static StatusOr<GgufFile> Open(const fs::path& path);

  // A long list appears here only as a summary, such as "32000 strings".
  Keys metadata;
  // The items of every list, by key. False and true are 0 and 1.
  std::map<std::string, std::vector<std::string>> string_lists;
  std::map<std::string, std::vector<double>> number_lists;
  // Each tensor's data is its raw bytes, as uint8.
  StoredTensors tensors;
};

// The file name of another part of a split file, counting from 0: ("X-00002-of-00003.gguf", 0)
// gives "X-00001-of-00003.gguf". Nullopt if `name` does not have this form.
std::optional<std::string> NameOfPart(const std::string& name, int64_t part);

}  // namespace npuc
