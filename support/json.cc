#include "support/json.h"

namespace npuc {

namespace {

// Copying and printing a value recurse, so a hostile depth would overflow the stack.
constexpr size_t kDeepest = 64;
// An object that keeps its order compares each new key with all before it. This is what one of
// 65536 keys takes.
constexpr uint64_t kMostComparisons = uint64_t{1} << 31;

// The library can limit the depth too, but then takes quadratic time over a list of objects.
Status CheckLimits(std::string_view text) {
  std::vector<uint64_t> keys_at_depth;
  uint64_t comparisons = 0;
  bool is_in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') is_in_string = !is_in_string;
    if (letter == '\\') ++i;
    if (is_in_string) continue;
    if (letter == '[' || letter == '{') keys_at_depth.push_back(0);
    if (keys_at_depth.empty()) continue;
    if (letter == ':') comparisons += keys_at_depth.back()++;
    if (letter == ']' || letter == '}') keys_at_depth.pop_back();
    if (keys_at_depth.size() > kDeepest)
      return BadInput("it is nested more than ", kDeepest, " levels deep");
    if (comparisons > kMostComparisons) return BadInput("its objects have too many keys");
  }
  return OkStatus();
}

}  // namespace

StatusOr<Json> ParseJsonObject(std::string_view text) {
  NPUC_TRY(CheckLimits(text));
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
