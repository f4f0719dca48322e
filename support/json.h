// Reading and writing JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "support/status.h"

namespace npuc {

// Objects keep their keys in insertion order. Finding a key takes linear time, so walk a large
// object with items() instead of looking each key up.
using Json = nlohmann::ordered_json;

inline constexpr uint64_t kLargestJsonFile = uint64_t{256} << 20;

// Parses UTF-8 text, with or without a byte order mark, whose root must be an object. Accepts
// Infinity and NaN as Python writes them. A repeated key keeps its first position and its last
// value. A syntax error names its line and column.
StatusOr<Json> ParseJsonObject(std::string_view text);

// Likewise, for a root of any type.
StatusOr<Json> ParseJson(std::string_view text);

// Prints `json` indented, with a final newline. Bytes that are not UTF-8 become U+FFFD, and
// Infinity and NaN become null.
std::string DumpJson(const Json& json);

// The nested member json[keys[0]][keys[1]]..., or nullptr if any of the keys is absent.
const Json* FindMember(const Json& json, std::initializer_list<std::string_view> keys);

}  // namespace npuc
