#pragma once

#include <nlohmann/json.hpp>

#include "support/status.h"

namespace npuc {

// Keeps keys in the order in which they were written.
using Json = nlohmann::ordered_json;

inline constexpr uint64_t kLargestJsonFile = uint64_t{256} << 20;

// Parses a JSON object, with or without a byte order mark.
StatusOr<Json> ParseJsonObject(std::string_view text);

// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string DumpJson(const Json& json);

// The member at a path of keys, or null.
const Json* FindMember(const Json& json, std::initializer_list<std::string_view> keys);

}  // namespace npuc
