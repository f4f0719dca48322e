#include "frontends/keys.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/json.h"
#include "support/paths.h"

namespace npuc {
namespace {

bool IsInteger(const Json& json) {
  return json.is_number() && std::abs(json.get<double>()) < 0x1p53 &&
         std::trunc(json.get<double>()) == json.get<double>();
}

bool IsSize(const Json& json) { return IsInteger(json) && json >= 1 && json <= 1 << 24; }

bool IsPositive(const Json& json) { return json.is_number() && json >= 1e-30 && json <= 1e30; }

}  // namespace

struct Keys::Shared {
  Json root;
  std::string name;
  Status status = {};
  // The members that readers have asked for.
  std::set<const Json*> read = {};
};

Keys::Keys(Json object, std::string name)
    : shared_(std::make_shared<Shared>(std::move(object), std::move(name))),
      object_(&shared_->root) {}

StatusOr<Keys> Keys::Load(const fs::path& file) {
  constexpr uint64_t kLargest = 16 * kMiB;
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kLargest));
  ABSL_ASSIGN_OR_RETURN(Json object, Within(ParseJsonObject(text), PathText(file)));
  return Keys(std::move(object), PathText(file));
}

const std::string& Keys::origin() const { return shared_->name; }

const Status& Keys::status() const { return shared_->status; }

const Json* Keys::Find(std::string_view key) const {
  const Json* found = FindMember(*object_, {StrCat(prefix_, key)});
  shared_->read.insert(found);
  return found && !found->is_null() ? found : nullptr;
}

const Json* Keys::Find(std::string_view key, bool is_required, bool (*fits)(const Json&),
                       std::string_view kind) const {
  const Json* found = Find(key);
  if (found && fits(*found)) return found;
  if (found || is_required) Refuse(key, StrCat("it must be ", kind));
  return nullptr;
}

std::string Keys::Shown(std::string_view key) const {
  constexpr size_t kMostShown = 72;
  if (!Has(key)) return IsNull(key) ? "null" : "missing";
  const std::string value = Find(key)->dump(-1, ' ', true, Json::error_handler_t::replace);
  return value.size() > kMostShown ? value.substr(0, kMostShown) + "..." : value;
}

void Keys::Refuse(std::string_view key, std::string_view why) const {
  shared_->status.Update(
      BadInput(shared_->name, ": ", path_, prefix_, key, " is ", Shown(key), ", but ", why));
}

Keys Keys::Child(std::string_view key) const {
  static const Json none = Json::object();
  const Json* found =
      Find(key, false, [](const Json& json) { return json.is_object(); }, "an object");
  Keys child = *this;
  child.object_ = found ? found : &none;
  child.path_ = StrCat(path_, std::exchange(child.prefix_, ""), key, ".");
  return child;
}

Keys Keys::Prefixed(std::string_view prefix) const {
  Keys some = *this;
  some.prefix_ += prefix;
  return some;
}

std::vector<std::string> Keys::names() const {
  std::vector<std::string> names;
  for (const auto& item : object_->items()) {
    if (item.key().starts_with(prefix_)) names.push_back(item.key().substr(prefix_.size()));
  }
  return names;
}

std::vector<std::string> Keys::Unread() const {
  std::vector<std::string> names;
  for (const auto& [key, value] : object_->items()) {
    if (key.starts_with(prefix_) && !value.is_null() && !shared_->read.contains(&value))
      names.push_back(key.substr(prefix_.size()));
  }
  return names;
}

void WarnOfUnknownKeys(std::string_view file, const std::vector<std::string>& keys,
                       std::vector<std::string>& warnings) {
  if (keys.empty()) return;
  warnings.push_back(StrCat(file, " has keys that npuc does not know and ignores; the bundle is ",
                            "wrong if they change the model: ", absl::StrJoin(keys, ", ")));
}

bool Keys::IsNull(std::string_view key) const {
  return !Has(key) && object_->contains(StrCat(prefix_, key));
}

bool Keys::IsSet(std::string_view key) const {
  return Has(key) && *Find(key) != false && !Find(key)->empty();
}

int64_t Keys::Integer(std::string_view key, std::optional<int64_t> fallback) const {
  const Json* found = Find(key, !fallback, IsInteger, "an integer");
  return found ? found->get<int64_t>() : fallback.value_or(1);
}

int64_t Keys::Size(std::string_view key, std::optional<int64_t> fallback) const {
  const Json* found = Find(key, !fallback, IsSize, "an integer from 1 to 16777216");
  return found ? found->get<int64_t>() : fallback.value_or(1);
}

double Keys::Positive(std::string_view key, std::optional<double> fallback) const {
  const Json* found = Find(key, !fallback, IsPositive, "a positive number");
  return found ? found->get<double>() : fallback.value_or(1);
}

std::vector<float> Keys::Positives(std::string_view key, int64_t count) const {
  const auto fits = [](const Json& json) {
    return json.is_array() && std::ranges::all_of(json, IsPositive);
  };
  const Json* found = Find(key, true, fits, "a list of positive numbers");
  if (found && std::ssize(*found) == count) return found->get<std::vector<float>>();
  Refuse(key, StrCat("it must have ", count, " numbers"));
  return std::vector<float>(count, 1);
}

bool Keys::Flag(std::string_view key, bool fallback) const {
  const Json* found =
      Find(key, false, [](const Json& json) { return json.is_boolean(); }, "true or false");
  return found ? found->get<bool>() : fallback;
}

std::string Keys::Text(std::string_view key, std::optional<std::string> fallback) const {
  const Json* found =
      Find(key, !fallback, [](const Json& json) { return json.is_string(); }, "a string");
  return found ? found->get<std::string>() : std::move(fallback).value_or("");
}

int64_t Keys::Count(std::string_view key, int64_t fallback) const {
  return Integer(key, fallback) == 0 ? 0 : Size(key, fallback);
}

std::vector<int64_t> Keys::Integers(std::string_view key) const {
  const auto fits = [](const Json& json) {
    return json.is_array() && std::ranges::all_of(json, &Json::is_number_integer);
  };
  const Json* found = Find(key, false, fits, "a list of integers");
  return found ? found->get<std::vector<int64_t>>() : std::vector<int64_t>();
}

std::vector<std::string> Keys::Texts(std::string_view key) const {
  const auto fits = [](const Json& json) {
    return json.is_array() && std::ranges::all_of(json, &Json::is_string);
  };
  const Json* found = Find(key, false, fits, "a list of strings");
  return found ? found->get<std::vector<std::string>>() : std::vector<std::string>();
}

}  // namespace npuc
