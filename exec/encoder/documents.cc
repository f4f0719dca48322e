#include "exec/encoder/documents.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "support/json.h"
#include "support/json_lines.h"
#include "support/utf8.h"

namespace npuc {

StatusOr<std::vector<Document>> ParseDocuments(std::string_view bytes) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, DecodeUtf8(bytes));
  const std::string_view content = absl::StripAsciiWhitespace(text);
  std::vector<Document> documents;
  if (content.empty()) return documents;
  Status as_json = ForEachJsonLine(text, [&](const Json& line) {
    const Json* own = line.is_object() ? FindMember(line, {"text"}) : &line;
    if (!own || !own->is_string())
      return BadInput(R"(a line must be a string, or {"text": "..."})");
    documents.push_back({*own});
    if (const Json* query = FindMember(line, {"query"}); query && query->is_string())
      documents.back().query = *query;
    return OkStatus();
  });
  if (as_json.ok()) return documents;
  if (ParseJsonObject(content.substr(0, content.find('\n'))).ok()) return as_json;
  documents.clear();
  const size_t end = text.find('\n', content.data() - text.data() + content.size());
  for (const std::string_view line : absl::StrSplit(std::string_view(text).substr(0, end), '\n'))
    documents.push_back({std::string(line)});
  return documents;
}

}  // namespace npuc
