// The texts that a user gives an encoder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/bytes.h"
#include "support/status.h"

namespace npuc {

inline constexpr uint64_t kLargestDocument = 16 * kMiB;
inline constexpr uint64_t kLargestDocumentList = 1024 * kMiB;

struct Document {
  std::string text;
  std::optional<std::string> query = {};
};

// JSON Lines, if the first line that is not blank is a JSON object, or if all are JSON strings:
//
//   "A text."
//   {"text": "A text.", "query": "Only for npuc eval."}
//
// Otherwise each line is a text, even a blank one, so that results and lines stay in step. Blank
// lines at the end are none.
StatusOr<std::vector<Document>> ParseDocuments(std::string_view bytes);

}  // namespace npuc
