#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <optional>
#include <vector>

#include "support/system.h"

namespace npuc {

// Reads the settings of a model, from config.json or from a GGUF file. A key that is null counts as
// absent. The first error is kept for status(), and reading goes on with harmless values, so a
// caller can read many keys and check once.
class Keys {
 public:
  // `name` starts every message.
  Keys(nlohmann::ordered_json object, std::string name);
  static StatusOr<Keys> Load(const fs::path& file);

  // The keys of the object under `key`; empty if it is absent. Child and parent share one status.
  Keys Child(std::string_view key) const;
  // The keys that start with `prefix`, with the prefix removed. The status is shared here too.
  Keys Prefixed(std::string_view prefix) const;
  const nlohmann::ordered_json& json() const { return *object_; }
  // What starts every message: as a rule, the path of the file.
  const std::string& origin() const;
  std::vector<std::string> names() const;
  // The names whose values are not null, and that no reader has asked for.
  std::vector<std::string> Unread() const;
  // The key's value as one short line, for messages.
  std::string Shown(std::string_view key) const;

  bool Has(std::string_view key) const { return Find(key) != nullptr; }
  bool IsNull(std::string_view key) const;
  // Whether the key is present, and neither false nor empty.
  bool IsSet(std::string_view key) const;

  // With no fallback, the key is required.
  int64_t Integer(std::string_view key, std::optional<int64_t> fallback = {}) const;
  // An integer from 1 to 2^24.
  int64_t Size(std::string_view key, std::optional<int64_t> fallback = {}) const;
  // The same, or 0.
  int64_t Count(std::string_view key, int64_t fallback = 0) const;
  // A finite number above 0.
  double Positive(std::string_view key, std::optional<double> fallback = {}) const;
  std::vector<float> Positives(std::string_view key, int64_t count) const;
  bool Flag(std::string_view key, bool fallback = false) const;
  std::string Text(std::string_view key, std::optional<std::string> fallback = {}) const;
  // Each is empty if the key is absent.
  std::vector<int64_t> Integers(std::string_view key) const;
  std::vector<std::string> Texts(std::string_view key) const;

  // Records the error "KEY is VALUE, but WHY".
  void Refuse(std::string_view key, std::string_view why) const;
  const Status& status() const;

 private:
  struct Shared;

  const nlohmann::ordered_json* Find(std::string_view key) const;
  // Null if the value is absent or does not fit. Records an error unless it is absent and optional.
  const nlohmann::ordered_json* Find(std::string_view key, bool is_required,
                                     bool (*fits)(const nlohmann::ordered_json&),
                                     std::string_view kind) const;

  std::shared_ptr<Shared> shared_;
  const nlohmann::ordered_json* object_;
  // The path from the root to `object_`, such as "text_config.", for messages.
  std::string path_;
  std::string prefix_;
};

// Adds one warning that names the keys, if there are any.
void WarnOfUnknownKeys(std::string_view file, const std::vector<std::string>& keys,
                       std::vector<std::string>& warnings);

}  // namespace npuc
