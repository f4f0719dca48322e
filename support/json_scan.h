// Walks a JSON text that is too large to hold as a Json, such as a tokenizer's vocabulary.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "support/json.h"

namespace npuc {

// A step from a container to one of its members.
struct JsonStep {
  std::string key;
  // The position in an array. -1 in an object.
  int64_t index = -1;
};

using JsonPath = std::span<const JsonStep>;

// Calls `visit` for each value that is no array or object, in the text's order, until it returns
// false. Takes the same texts as ParseJsonObject, with any number of keys.
Status ScanJson(std::string_view text, absl::FunctionRef<bool(JsonPath, const Json&)> visit);

// The part of `text` that is the value of the root object's member `key`, or an empty text. Reads
// no further than that.
StatusOr<std::string_view> FindMemberText(std::string_view text, std::string_view key);

}  // namespace npuc
