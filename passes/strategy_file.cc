#include "passes/strategy_file.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <yaml-cpp/emitfromevents.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "support/system.h"
#include "support/text.h"

namespace npuc {
namespace {

struct BuiltIn {
  std::string_view name;
  std::string_view yaml;
};

constexpr BuiltIn kBuiltIns[] = {
#include "passes/strategies.inc"
};

// What AMD's package calls them.
constexpr std::pair<std::string_view, std::string_view> kStockNames[] = {{"hybrid_llm", "hybrid"},
                                                                         {"hybrid_llm_npu", "npu"}};

constexpr size_t kMostFiles = 64;
// An alias repeats a list at no cost in the file, so the size of that bounds nothing.
constexpr size_t kLongestList = 256;

StatusOr<const BuiltIn*> FindBuiltIn(const fs::path& path) {
  std::string name = path.extension() == ".yaml" ? fs::path(path).replace_extension() : path;
  std::vector<std::string> known;
  for (const auto& [stock, own] : kStockNames) {
    if (name == stock) name = own;
    known.push_back(StrCat(stock, ".yaml"));
  }
  for (const BuiltIn& built_in : kBuiltIns) {
    if (built_in.name == name) return &built_in;
    known.emplace_back(built_in.name);
  }
  const std::string lacks =
      name == "hybrid_llm_experimental"
          ? "the bfp16 weights of Ryzen AI 1.6 and earlier (for today's v2, see --kernels)"
      : absl::StrContains(name, "fusion") ? "token fusion or full fusion"
                                          : "";
  if (!lacks.empty() && !path.has_parent_path()) {
    return BadInput("the strategy ", path.string(), " is for ", lacks,
                    ", which npuc does not support");
  }
  return BadInput("the strategy '", path.string(), "' is neither built in nor a file",
                  DidYouMean(path.string(), known));
}

// What an editor leaves that looks right, and that the parser's message does not name.
std::string_view LikelyCause(std::string_view text) {
  if (absl::StrContains(text, "\n\t")) return "; indent with spaces, not tabs";
  if (absl::StrContains(text, "\xC2\xA0")) return "; it has a no-break space";
  if (absl::StrContains(text, "```")) return "; remove the Markdown fence";
  if (absl::StrContains(text, '\r') && !absl::StrContains(text, '\n')) {
    return "; its lines end in CR alone";
  }
  return "";
}

// At a stray comma, yaml-cpp finds one empty document after the other, without end.
bool HasFewDocuments(const std::string& text) {
  constexpr int kMostDocuments = 64;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  YAML::Emitter ignored;
  YAML::EmitFromEvents handler(ignored);
  for (int count = 0; count < kMostDocuments; ++count) {
    if (!parser.HandleNextDocument(handler)) return true;
  }
  return false;
}

class Reader {
 public:
  // `name` is looked up in `folder`, if there is one, and then among the built-in strategies.
  StatusOr<StrategyFile> Read(const fs::path& name, const std::optional<fs::path>& folder) {
    if (++files_ > kMostFiles) {
      return BadInput("strategies include each other in a circle, or too many");
    }
    std::error_code ignored;
    const bool is_file =
        folder && name != "hybrid" && name != "npu" && fs::is_regular_file(*folder / name, ignored);
    if (!is_file) {
      NPUC_ASSIGN(const BuiltIn* built_in, FindBuiltIn(name));
      return Parse(std::string(built_in->yaml), {std::string(built_in->name), std::nullopt});
    }
    const fs::path path = *folder / name;
    NPUC_ASSIGN(const std::string text, ReadFile(path, kMiB));
    return Parse(text, {path.filename().string(), path.parent_path()});
  }

 private:
  struct Place {
    std::string name;
    std::optional<fs::path> folder;

    std::string Of(const YAML::Node& node) const {
      return StrCat(name, ", line ", node.Mark().line + 1);
    }
  };

  StatusOr<StrategyFile> Parse(const std::string& text, const Place& place) {
    try {
      if (!HasFewDocuments(text))
        return BadInput(place.name, " has a stray comma, or more than one YAML document");
      const std::vector<YAML::Node> documents = YAML::LoadAll(text);
      if (std::ranges::count(documents, false, IsAbsent) != 1) {
        return BadInput(place.name, " must hold one YAML document");
      }
      return ParseRoot(*std::ranges::find(documents, false, IsAbsent), place);
    } catch (const YAML::Exception& error) {
      return BadInput(place.name, ", line ", error.mark.line + 1,
                      ": it is not valid YAML: ", error.msg, LikelyCause(text));
    }
  }

  StatusOr<StrategyFile> ParseRoot(const YAML::Node& root, const Place& place) {
    NPUC_TRY(CheckMap(
        root, place,
        {"attributes", "passes", "inherit_passes_before", "inherit_passes_after", "postprocess"}));
    StrategyFile file{.name = place.name};
    NPUC_ASSIGN(file.attributes, Attributes(root["attributes"], place));
    NPUC_TRY(Inherit(root["inherit_passes_before"], place, file));
    NPUC_TRY(AddEntries(root["passes"], place, file.passes));
    NPUC_TRY(Inherit(root["inherit_passes_after"], place, file));
    NPUC_TRY(AddEntries(root["postprocess"], place, file.postprocess));
    return file;
  }

  // An included file's attributes hold where the including one has none of its own.
  Status Inherit(const YAML::Node& names, const Place& place, StrategyFile& file) {
    NPUC_ASSIGN(const std::vector<std::string> list, Words(names, place));
    for (const std::string& name : list) {
      NPUC_ASSIGN(StrategyFile included, Read(name, place.folder));
      file.attributes.merge(included.attributes);
      std::ranges::move(included.passes, std::back_inserter(file.passes));
      std::ranges::move(included.postprocess, std::back_inserter(file.postprocess));
    }
    return OkStatus();
  }

  static Status AddEntries(const YAML::Node& list, const Place& place,
                           std::vector<StrategyFile::Entry>& entries) {
    if (IsAbsent(list)) return OkStatus();
    if (!list.IsSequence()) return BadInput(place.Of(list), ": expected a list of passes");
    NPUC_TRY(CheckLength(list, place));
    for (const YAML::Node& item : list) {
      StrategyFile::Entry& entry = entries.emplace_back();
      entry.place = place.Of(item);
      if (item.IsScalar()) {
        entry.pass = item.Scalar();
        continue;
      }
      if (!item.IsMap() || item.size() != 1) {
        return BadInput(
            entry.place,
            ": a pass is a name, or a name with attributes and exclude indented below it");
      }
      entry.pass = item.begin()->first.Scalar();
      const YAML::Node body = item.begin()->second;
      if (IsAbsent(body)) continue;
      NPUC_TRY(CheckMap(body, place, {"attributes", "exclude"}));
      NPUC_ASSIGN(entry.attributes, Attributes(body["attributes"], place));
      NPUC_ASSIGN(entry.excluded, Words(body["exclude"], place));
    }
    return OkStatus();
  }

  static StatusOr<SettingText> Attributes(const YAML::Node& map, const Place& place) {
    SettingText text;
    if (IsAbsent(map)) return text;
    NPUC_TRY(CheckMap(map, place, {}));
    for (const auto& pair : map) {
      NPUC_ASSIGN(const std::vector<std::string> words, Words(pair.second, place));
      const auto& [key, value] =
          *text.emplace(pair.first.Scalar(), absl::StrJoin(words, ",")).first;
      NPUC_TRY(Within(CheckSetting(key, value), place.Of(pair.first)));
    }
    return text;
  }

  // One word, or a list of them.
  static StatusOr<std::vector<std::string>> Words(const YAML::Node& node, const Place& place) {
    if (IsAbsent(node)) return std::vector<std::string>();
    NPUC_TRY(CheckLength(node, place));
    const auto is_word = [](const YAML::Node& item) { return item.IsScalar(); };
    if (node.IsMap() || !std::all_of(node.begin(), node.end(), is_word)) {
      return BadInput(place.Of(node), ": expected a word or a list of words");
    }
    auto words = node.IsScalar() ? std::vector{node.Scalar()} : node.as<std::vector<std::string>>();
    if (std::ranges::any_of(words, [](const std::string& word) { return word.size() > kKiB; }))
      return BadInput(place.Of(node), ": a word is longer than ", kKiB, " bytes");
    return words;
  }

  static Status CheckLength(const YAML::Node& list, const Place& place) {
    if (list.size() <= kLongestList) return OkStatus();
    return BadInput(place.Of(list), ": the list has more than ", kLongestList, " entries");
  }

  // An empty list allows any key.
  static Status CheckMap(const YAML::Node& map, const Place& place,
                         std::initializer_list<std::string_view> allowed) {
    const std::vector<std::string> keys(allowed.begin(), allowed.end());
    if (!map.IsMap()) return BadInput(place.Of(map), ": expected lines of the form KEY: VALUE");
    std::set<std::string> seen;
    for (const auto& pair : map) {
      const std::string key = pair.first.Scalar();
      if (!seen.insert(key).second) {
        return BadInput(place.Of(pair.first), ": '", key, "' is given twice");
      }
      if (!keys.empty() && std::ranges::count(keys, key) == 0) {
        return BadInput(place.Of(pair.first), ": unknown key '", key, "'", DidYouMean(key, keys));
      }
    }
    return OkStatus();
  }

  static bool IsAbsent(const YAML::Node& node) { return !node || node.IsNull(); }

  size_t files_ = 0;
};

}  // namespace

StatusOr<StrategyFile> ReadStrategyFile(const std::string& name) {
  return Reader().Read(name, fs::path());
}

}  // namespace npuc
