// Small helpers for messages that people read.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace npuc {

// A size for display, such as "512 B" or "1.5 MiB".
std::string FormatBytes(uint64_t bytes);

// Parses a size such as "4096", "1.5GiB" or "2 GB", in any letter case. K, M, G, T and KiB to TiB
// are powers of 1024; KB to TB are powers of 1000. Nullopt if malformed, or 2^63 bytes or more.
std::optional<uint64_t> ParseBytes(std::string_view text);

// A count with its noun, such as "1 layer" or "2 layers".
std::string Plural(uint64_t count, std::string_view noun);

// Escapes invalid UTF-8, and every character that controls a terminal or breaks a line, as \xNN. So
// a name from a model can neither send commands nor forge a line.
std::string Printable(std::string_view text);

// The Levenshtein distance, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b);

// "; did you mean 'x'?" for the candidate that is closest to `word`, or "" if none is close.
std::string DidYouMean(std::string_view word, std::span<const std::string> candidates);

// `text` without a leading UTF-8 byte order mark.
std::string_view WithoutBom(std::string_view text);

}  // namespace npuc
