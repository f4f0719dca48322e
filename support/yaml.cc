// yaml-cpp parses, because released strategy files rely on its leniency: libyaml refuses a comment
// that is in Latin-1 or indented with a tab, and libfyaml cannot read UTF-16.
#include "support/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>

namespace npuc {
namespace {

using Kind = YamlNode::Kind;

// Turns the parser's events into nodes. The parser limits the nesting depth and checks aliases.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::deque<YamlNode>& nodes, std::vector<const YamlNode*>& documents)
      : nodes_(nodes), documents_(documents) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // A token that cannot start a document is never consumed, and would start the next one too.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "a stray comma or other punctuation");
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add(Kind::kNull, mark, anchor);
  }
  void OnAlias(const YAML::Mark&, YAML::anchor_t anchor) override { Attach(anchors_.at(anchor)); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    Add(Kind::kScalar, mark, anchor)->text = text;
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_.push_back(Add(Kind::kList, mark, anchor));
  }
  void OnSequenceEnd() override { open_.pop_back(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_.push_back(Add(Kind::kMap, mark, anchor));
  }
  void OnMapEnd() override { open_.pop_back(); }

 private:
  YamlNode* Add(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    YamlNode* node = &nodes_.emplace_back(YamlNode{.kind = kind, .line = mark.line + 1});
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    Attach(node);
    return node;
  }

  void Attach(const YamlNode* node) {
    if (open_.empty()) {
      if (!node->is_null()) documents_.push_back(node);
      return;
    }
    YamlNode& parent = *open_.back();
    if (parent.is_list()) {
      parent.items.push_back(node);
    } else if (parent.entries.empty() || parent.entries.back().value) {
      parent.entries.push_back({.key = node, .value = nullptr});
    } else {
      parent.entries.back().value = node;
    }
  }

  std::deque<YamlNode>& nodes_;
  std::vector<const YamlNode*>& documents_;
  // The lists and maps that have started but not ended, outermost first.
  std::vector<YamlNode*> open_;
  std::map<YAML::anchor_t, const YamlNode*> anchors_;
  int document_start_ = -1;
};

}  // namespace

const YamlNode& YamlNode::operator[](std::string_view key) const {
  static const YamlNode absent;
  for (const Entry& entry : entries) {
    if (entry.key->text == key) return *entry.value;
  }
  return absent;
}

StatusOr<YamlFile> YamlFile::Parse(std::string_view text) {
  YamlFile file;
  TreeBuilder builder(file.nodes_, file.documents_);
  std::istringstream stream{std::string(text)};
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    return BadInput("line ", error.mark.line + 1, ": it is not valid YAML: ", error.msg);
  }
  return file;
}

}  // namespace npuc
