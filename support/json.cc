#include "support/json.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "support/json_lines.h"
#include "support/json_scan.h"
#include "support/text.h"

namespace npuc {
namespace {

// Parsing, copying and printing a value all recurse, so deep nesting would overflow the stack.
constexpr size_t kDeepest = 64;
// Json finds a key by linear search, so callers such as Json::flatten take time proportional to the
// number of pairs of keys in an object. One object of 65536 keys has this many pairs.
constexpr uint64_t kMostKeyPairs = uint64_t{1} << 31;

// Numbers arrive as text because RapidJSON's own conversion does not always round correctly.
constexpr unsigned kParseFlags = rapidjson::kParseValidateEncodingFlag |
                                 rapidjson::kParseNanAndInfFlag |
                                 rapidjson::kParseNumbersAsStringsFlag;

// Nullopt for a number that is too large for a double.
std::optional<Json> NumberOf(std::string_view text) {
  if (uint64_t value = 0; absl::SimpleAtoi(text, &value)) return value;
  if (int64_t value = 0; absl::SimpleAtoi(text, &value)) return value;
  double value = 0;
  if (absl::SimpleAtod(text, &value) && (std::isfinite(value) || absl::ascii_isalpha(text.back())))
    return value;
  return std::nullopt;
}

// Builds a Json from RapidJSON's events. Json::parse refuses Infinity and NaN, and takes time
// quadratic in the number of keys of an object.
class JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
 public:
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON dispatches statically.
  bool Null() { return Add(nullptr); }
  bool Bool(bool value) { return Add(value); }
  bool String(const char* text, size_t size, bool /*copy*/) { return Add(std::string(text, size)); }

  bool RawNumber(const char* digits, size_t size, bool /*copy*/) {
    std::optional<Json> number = NumberOf({digits, size});
    return number ? Add(*std::move(number)) : Refuse("a number is too large for a double");
  }

  bool StartArray() { return Open(/*is_object=*/false); }
  bool EndArray(size_t /*count*/) { return Close(std::move(open_.back().items)); }

  bool StartObject() { return Open(/*is_object=*/true); }
  bool Key(const char* text, size_t size, bool /*copy*/) {
    Container& object = open_.back();
    key_pairs_ += object.members.size();
    if (key_pairs_ > kMostKeyPairs) return Refuse("its objects have too many keys");
    const auto [position, is_new] =
        object.positions.try_emplace(std::string(text, size), object.members.size());
    if (is_new) object.members.emplace_back(position->first, nullptr);
    object.current = position->second;
    return true;
  }
  bool EndObject(size_t /*count*/) {
    auto& members = open_.back().members;
    return Close(
        Json::object_t(std::move_iterator(members.begin()), std::move_iterator(members.end())));
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  Json TakeRoot() { return std::move(root_); }
  // Why the builder stopped the parser. Empty if it did not.
  const std::string& refusal() const { return refusal_; }

 private:
  // An array or object that has started but not ended.
  struct Container {
    bool is_object;
    Json::array_t items = {};
    std::vector<std::pair<std::string, Json>> members = {};
    // The index in `members` of each key, and of the key whose value comes next.
    absl::flat_hash_map<std::string, size_t> positions = {};
    size_t current = 0;
  };

  bool Open(bool is_object) {
    if (open_.size() == kDeepest) {
      return Refuse(StrCat("it is nested more than ", kDeepest, " levels deep"));
    }
    open_.push_back({.is_object = is_object});
    return true;
  }

  bool Close(Json value) {
    open_.pop_back();
    return Add(std::move(value));
  }

  bool Add(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Container& parent = open_.back(); parent.is_object) {
      parent.members[parent.current].second = std::move(value);
    } else {
      parent.items.push_back(std::move(value));
    }
    return true;
  }

  bool Refuse(std::string reason) {
    refusal_ = std::move(reason);
    return false;
  }

  std::vector<Container> open_;
  uint64_t key_pairs_ = 0;
  Json root_ = Json::value_t::null;
  std::string refusal_;
};

class JsonScanner : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonScanner> {
 public:
  explicit JsonScanner(absl::FunctionRef<bool(JsonPath, const Json&)> visit) : visit_(visit) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON dispatches statically.
  bool Null() { return Visit(nullptr); }
  bool Bool(bool value) { return Visit(value); }
  bool String(const char* text, size_t size, bool /*copy*/) {
    return Visit(std::string(text, size));
  }
  bool RawNumber(const char* digits, size_t size, bool /*copy*/) {
    return Visit(NumberOf({digits, size}).value_or(Json(HUGE_VAL)));
  }
  bool StartArray() { return Open({.index = 0}); }
  bool EndArray(size_t /*count*/) { return Close(); }
  bool StartObject() { return Open({}); }
  bool Key(const char* text, size_t size, bool /*copy*/) {
    path_.back().key.assign(text, size);
    return true;
  }
  bool EndObject(size_t /*count*/) { return Close(); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  bool was_stopped() const { return was_stopped_; }
  bool is_too_deep() const { return path_.size() > kDeepest; }

 private:
  bool Visit(const Json& value) {
    was_stopped_ = !visit_(path_, value);
    return !was_stopped_ && Advance();
  }
  bool Open(JsonStep step) {
    path_.push_back(std::move(step));
    return !is_too_deep();
  }
  bool Close() {
    path_.pop_back();
    return Advance();
  }
  bool Advance() {
    if (!path_.empty() && path_.back().index >= 0) ++path_.back().index;
    return true;
  }

  absl::FunctionRef<bool(JsonPath, const Json&)> visit_;
  std::vector<JsonStep> path_;
  bool was_stopped_ = false;
};

// Stops the reader behind a key of the root object.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the base calls these statically.
struct MemberFinder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, MemberFinder> {
  explicit MemberFinder(std::optional<std::string_view> key) : key(key) {}

  bool StartObject() { return ++depth <= static_cast<int64_t>(kDeepest); }
  bool StartArray() { return StartObject(); }
  bool EndObject(rapidjson::SizeType /*size*/) { return --depth >= 0; }
  bool EndArray(rapidjson::SizeType size) { return EndObject(size); }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    is_found = depth == 1 && std::string_view(text, size) == key;
    return !is_found;
  }

  std::optional<std::string_view> key;
  int64_t depth = 0;
  bool is_found = false;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

// "line 3, column 7" for a byte offset in a text that starts on `first_line`.
std::string Position(std::string_view text, size_t offset, int64_t first_line) {
  const std::string_view before = text.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  return StrCat("line ", first_line + std::ranges::count(before, '\n'), ", column ",
                offset - line_start + 1);
}

Status SyntaxError(std::string_view text, const rapidjson::ParseResult& result,
                   int64_t first_line = 1) {
  return BadInput("it is not valid JSON: ", Position(text, result.Offset(), first_line), ": ",
                  absl::StripSuffix(rapidjson::GetParseError_En(result.Code()), "."));
}

StatusOr<Json> Parse(std::string_view text, int64_t first_line = 1) {
  text = WithoutBom(text);
  rapidjson::MemoryStream stream(text.data(), text.size());
  JsonBuilder builder;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kParseFlags>(stream, builder);
  if (!result.IsError()) return builder.TakeRoot();
  if (builder.refusal().empty()) return SyntaxError(text, result, first_line);
  return BadInput(builder.refusal(), ", at ", Position(text, result.Offset(), first_line));
}

}  // namespace

StatusOr<Json> ParseJson(std::string_view text) { return Parse(text); }

StatusOr<Json> ParseJsonObject(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(Json json, Parse(text));
  if (!json.is_object()) return BadInput("it is not a JSON object");
  return json;
}

Status ForEachJsonLine(std::string_view text, absl::FunctionRef<Status(const Json&)> visit) {
  int64_t number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    const StatusOr<Json> value = Parse(line, number);
    if (!value.ok()) return BadInput(value.status().message(), "; give one value on each line");
    ABSL_RETURN_IF_ERROR(Within(visit(*value), "line ", number));
  }
  return OkStatus();
}

Status ScanJson(std::string_view text, absl::FunctionRef<bool(JsonPath, const Json&)> visit) {
  text = WithoutBom(text);
  rapidjson::MemoryStream stream(text.data(), text.size());
  JsonScanner scanner(visit);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kParseFlags>(stream, scanner);
  if (scanner.is_too_deep()) return BadInput("it is nested more than ", kDeepest, " levels deep");
  return result.IsError() && !scanner.was_stopped() ? SyntaxError(text, result) : OkStatus();
}

StatusOr<std::string_view> FindMemberText(std::string_view text, std::string_view key) {
  text = WithoutBom(text);
  rapidjson::MemoryStream stream(text.data(), text.size());
  MemberFinder finder(key);
  rapidjson::ParseResult result = rapidjson::Reader().Parse<kParseFlags>(stream, finder);
  if (!finder.is_found)
    return result.IsError() ? SyntaxError(text, result) : StatusOr<std::string_view>("");
  const size_t begin = std::min(text.find_first_not_of(": \t\r\n", stream.Tell()), text.size());
  while (stream.Tell() < begin) stream.Take();
  MemberFinder skipper(std::nullopt);
  result =
      rapidjson::Reader().Parse<kParseFlags | rapidjson::kParseStopWhenDoneFlag>(stream, skipper);
  if (result.IsError()) return SyntaxError(text, result);
  return text.substr(begin, stream.Tell() - begin);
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
