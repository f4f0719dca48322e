#pragma once

#include "support/system.h"

namespace npuc::hub {

// Whether the user gave hf://..., and no path on the disk.
bool IsName(const fs::path& path);

// The hf:// name that was probably meant by a model page's address, or by a bare OWNER/NAME.
std::optional<std::string> GuessName(std::string_view text);

// hf://[models/]OWNER/NAME[@REVISION][/PATH].
struct Name {
  static StatusOr<Name> Parse(std::string_view text);

  // "OWNER/NAME".
  std::string repository;
  std::string revision = "main";
  // A file or a folder in the repository. Empty for all of it.
  std::string path;
};

// Where a model came from, as the manifest records it.
struct Provenance {
  std::string repository;
  std::string commit;
  std::string path;
};

}  // namespace npuc::hub
