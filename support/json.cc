#include "support/json.h"

namespace npuc {

StatusOr<Json> ParseJsonObject(std::string_view text) {
  // Copying and printing a value recurse, so a hostile depth would overflow the stack.
  constexpr int kDeepest = 64;
  bool too_deep = false;
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    too_deep |= depth > kDeepest;
    return !too_deep;
  };
  try {
    Json json = Json::parse(text, limit_depth);
    if (too_deep) return BadInput("it is nested more than ", kDeepest, " levels deep");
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
