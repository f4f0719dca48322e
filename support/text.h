// Small helpers for messages that people read.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace npuc {

// "512 B", "1.5 MiB".
std::string FormatBytes(uint64_t bytes);

// "4096", "1.5GiB", "2 GB". K, M and G alone count in 1024s, as with -iB; KB, MB and GB in 1000s.
std::optional<uint64_t> ParseBytes(std::string_view text);

// "1 layer", "2 layers".
std::string Plural(uint64_t count, std::string_view noun);

// `text` with control characters and stray bytes escaped, so that a name from a model cannot steer
// the terminal.
std::string Printable(std::string_view text);

// "; did you mean 'x'?" for the candidate that is closest to `word`, or "" if none is close.
std::string DidYouMean(std::string_view word, std::span<const std::string> candidates);

// `text` without a leading UTF-8 byte order mark.
std::string_view WithoutBom(std::string_view text);

}  // namespace npuc
