#pragma once

#include "support/system.h"

namespace npuc {

enum class DigestKind : uint8_t { kSha1, kSha256 };

// The hash of `prefix` followed by the file's bytes, in lower-case hexadecimal.
StatusOr<std::string> DigestOf(DigestKind kind, const fs::path& path, std::string_view prefix = "");

}  // namespace npuc
