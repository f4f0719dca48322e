#include "frontends/chat/tekken.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "frontends/chat/byte_tokens.h"
#include "support/json_scan.h"

namespace npuc {
namespace {

// The special tokens of the versions that do not list theirs.
constexpr std::string_view kEarlyMarkers =
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] "
    "[IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] "
    "[TOOL_CONTENT]";

}  // namespace

// The special tokens come first. The others are in the order in which BPE joins them.
StatusOr<Vocabulary> ReadTekken(std::string_view text) {
  Json config = Json::object();
  std::vector<std::string> markers;
  std::vector<std::string> pieces;
  bool is_base64 = true;
  ABSL_RETURN_IF_ERROR(ScanJson(text, [&](JsonPath path, const Json& value) {
    if (path.size() == 2 && path[0].key == "config") config[path[1].key] = value;
    if (path.size() != 3 || !value.is_string()) return true;
    if (path[0].key == "special_tokens" && path[2].key == "token_str") markers.push_back(value);
    if (path[0].key == "vocab" && path[2].key == "token_bytes")
      is_base64 = absl::Base64Unescape(value.get<std::string>(), &pieces.emplace_back());
    return is_base64;
  }));
  if (!is_base64) return BadInput("the token_bytes of rank ", pieces.size() - 1, " are not base64");
  if (markers.empty()) markers = absl::StrSplit(kEarlyMarkers, ' ');
  const Ints size = TokenIds(config, "default_vocab_size");
  const Ints reserved = TokenIds(config, "default_num_special_tokens");
  if (size.size() != 1 || reserved.size() != 1 || size[0] > kMostTokens || reserved[0] >= size[0] ||
      size[0] - reserved[0] > std::ssize(pieces))
    return BadInput("its default_vocab_size and default_num_special_tokens do not fit its vocab");

  Vocabulary vocabulary{.split = FindWordSplit("tekken"), .adds_begin = true};
  if (config.value("pattern", Json()) != vocabulary.split->pattern)
    return BadInput("its pattern is not that of Mistral's models");
  for (int64_t id = 0; id < size[0]; ++id) {
    if (id >= reserved[0]) {
      vocabulary.tokens.push_back(
          {EncodeByteLevel(pieces[id - reserved[0]]), -static_cast<float>(id)});
    } else {
      vocabulary.tokens.push_back(
          {id < std::ssize(markers) ? markers[id] : StrCat("<SPECIAL_", id, ">"), 0,
           Token::Kind::kControl});
    }
  }
  const auto marker = [&](std::string_view name) {
    const int64_t id = std::ranges::find(markers, name) - markers.begin();
    return id < std::min<int64_t>(std::ssize(markers), reserved[0]) ? std::optional(id)
                                                                    : std::nullopt;
  };
  vocabulary.begin = marker("<s>");
  vocabulary.end = marker("</s>");
  vocabulary.unknown = marker("<unk>");
  vocabulary.padding = marker("<pad>");
  return vocabulary;
}

}  // namespace npuc
