#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <optional>
#include <vector>

#include "support/system.h"

namespace npuc {

// Reads the settings of a model, from config.json or from a GGUF file. A key that is null counts as
// absent. The first fault is kept for status(), and reading goes on with harmless values, so that a
// reader of twenty keys needs one check.
class Keys {
 public:
  // `name` starts every message.
  Keys(nlohmann::ordered_json object, std::string name);
  static StatusOr<Keys> Load(const fs::path& file);

  // Those of the object under `key`, or none. It shares its status with this.
  Keys Child(std::string_view key) const;
  // Those of the keys that start with `prefix`, without it.
  Keys Prefixed(std::string_view prefix) const;
  const nlohmann::ordered_json& json() const { return *object_; }
  std::vector<std::string> names() const;
  // The value in one short line.
  std::string Shown(std::string_view key) const;

  bool Has(std::string_view key) const { return Find(key) != nullptr; }
  bool IsNull(std::string_view key) const;
  // Whether it is there, and neither false nor empty.
  bool IsSet(std::string_view key) const;

  // With no fallback, the key is required.
  int64_t Integer(std::string_view key, std::optional<int64_t> fallback = {}) const;
  // From 1 to 2^24.
  int64_t Size(std::string_view key, std::optional<int64_t> fallback = {}) const;
  // Finite, and above 0.
  double Positive(std::string_view key, std::optional<double> fallback = {}) const;
  std::vector<float> Positives(std::string_view key, int64_t count) const;
  bool Flag(std::string_view key, bool fallback = false) const;
  std::string Text(std::string_view key, std::optional<std::string> fallback = {}) const;
  std::vector<std::string> Texts(std::string_view key) const;

  // Fails with "KEY is VALUE, but WHY".
  void Refuse(std::string_view key, std::string_view why) const;
  const Status& status() const;

 private:
  struct Shared;

  const nlohmann::ordered_json* Find(std::string_view key) const;
  // Null, with a fault if it is required or of another kind.
  const nlohmann::ordered_json* Find(std::string_view key, bool is_required,
                                     bool (*fits)(const nlohmann::ordered_json&),
                                     std::string_view kind) const;

  std::shared_ptr<Shared> shared_;
  const nlohmann::ordered_json* object_;
  // The keys on the way to the object, for messages.
  std::string path_;
  std::string prefix_;
};

}  // namespace npuc
