// YAML text, parsed into a read-only tree whose nodes know their line.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "support/status.h"

namespace npuc {

// Tags such as `!include` are dropped. An alias is a second pointer to its anchor's node, so a
// small file can describe a huge or cyclic tree: callers must bound how much of it they walk.
struct YamlNode {
  enum class Kind : uint8_t { kNull, kScalar, kList, kMap };
  struct Entry {
    const YamlNode* key;
    const YamlNode* value;
  };

  Kind kind = Kind::kNull;
  // Counted from 1.
  int line = 0;
  // A scalar's text.
  std::string text = {};
  // A list's items.
  std::vector<const YamlNode*> items = {};
  // A map's entries in file order, including repeated keys.
  std::vector<Entry> entries = {};

  bool is_null() const { return kind == Kind::kNull; }
  bool is_scalar() const { return kind == Kind::kScalar; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }

  // The first value of `key` in a map, or a null node if the key is absent.
  const YamlNode& operator[](std::string_view key) const;
};

// Owns the nodes of a parsed file.
class YamlFile {
 public:
  // `text` may be UTF-8, UTF-16 or UTF-32. An error reads "line N: it is not valid YAML: REASON".
  static StatusOr<YamlFile> Parse(std::string_view text);

  YamlFile(YamlFile&&) = default;
  YamlFile& operator=(YamlFile&&) = default;

  // The root node of each document that is not empty.
  const std::vector<const YamlNode*>& documents() const { return documents_; }

 private:
  YamlFile() = default;

  std::deque<YamlNode> nodes_;
  std::vector<const YamlNode*> documents_;
};

}  // namespace npuc
