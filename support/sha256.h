#pragma once

#include "support/system.h"

namespace npuc {

// A file's SHA-256, in lower-case hexadecimal.
StatusOr<std::string> Sha256(const fs::path& path);

}  // namespace npuc
