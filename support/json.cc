#include "support/json.h"

namespace npuc {

namespace {

// The library can limit this too, but then takes quadratic time over a list of objects.
bool IsNestedBeyond(std::string_view text, int deepest) {
  int depth = 0;
  bool is_in_string = false;
  for (size_t i = 0; i < text.size() && depth <= deepest; ++i) {
    const char letter = text[i];
    if (letter == '"') is_in_string = !is_in_string;
    if (letter == '\\') ++i;
    if (!is_in_string)
      depth += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
  }
  return depth > deepest;
}

}  // namespace

StatusOr<Json> ParseJsonObject(std::string_view text) {
  // Copying and printing a value recurse, so a hostile depth would overflow the stack.
  constexpr int kDeepest = 64;
  if (IsNestedBeyond(text, kDeepest))
    return BadInput("it is nested more than ", kDeepest, " levels deep");
  try {
    Json json = Json::parse(text);
    if (!json.is_object()) return BadInput("it is not a JSON object");
    return json;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    return BadInput("it is not valid JSON:", message.substr(message.find(']') + 1));
  }
}

std::string DumpJson(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

const Json* FindMember(const Json& json, std::initializer_list<std::string_view> keys) {
  const Json* current = &json;
  for (const std::string_view key : keys) {
    const auto found = current->find(key);
    if (found == current->end()) return nullptr;
    current = &*found;
  }
  return current;
}

}  // namespace npuc
