#include "targets/qnn/padding.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "frontends/chat/templates.h"
#include "frontends/chat/tokenizer_files.h"

namespace npuc::qnn {
namespace {

// The byte 0xFF, which no UTF-8 text has, as SentencePiece and as byte-level BPE spell it.
constexpr std::string_view kFallbackByte = "<0xFF>";
constexpr std::string_view kMappedByte = "\u00FF";
// Byte-level BPE spells a space like this. In a vocabulary without it, kMappedByte is a letter.
constexpr std::string_view kMappedSpace = "\u0120";

class Tokens {
 public:
  static StatusOr<Tokens> Of(const ChatSetup& chat) {
    Tokens tokens(chat);
    ABSL_ASSIGN_OR_RETURN(tokens.template_, FindChatTemplate(chat.files));
    ABSL_ASSIGN_OR_RETURN(tokens.index_, TokenIndex::Of(chat.files, {std::string(kFallbackByte),
                                                                     std::string(kMappedByte),
                                                                     std::string(kMappedSpace)}));
    for (const auto& [text, id] : tokens.index_.ids) tokens.texts_[id] = text;
    return tokens;
  }

  Refusal Refuse(int64_t id) const {
    if (std::ranges::count(chat_->tokens.ends, id) > 0) return "it ends a turn";
    if (id == chat_->tokens.begin) return "it begins a text";
    if (index_.added.contains(id) && absl::StrContains(template_, texts_.at(id)))
      return "the chat template uses it";
    return std::nullopt;
  }

  // The tokens that no prompt should hold, the best first.
  std::vector<int64_t> Candidates() const {
    std::vector<int64_t> ids;
    const std::optional<int64_t> own = chat_->tokens.padding;
    if (own && (!chat_->files.Has(kTokenizerFile) || index_.added.contains(*own)) &&
        !absl::StrContains(template_, "pad_token")) {
      ids.push_back(*own);
    }
    if (index_.ids.contains(kFallbackByte)) {
      ids.push_back(index_.ids.find(kFallbackByte)->second);
    } else if (index_.ids.contains(kMappedByte) && index_.ids.contains(kMappedSpace)) {
      ids.push_back(index_.ids.find(kMappedByte)->second);
    }
    for (const int64_t id : std::views::reverse(index_.added)) {
      if (IsSpare(texts_.at(id))) ids.push_back(id);
    }
    return ids;
  }

 private:
  explicit Tokens(const ChatSetup& chat) : chat_(&chat) {}

  // Of other added tokens nothing is known: a template may join "<|", a role and "|>".
  static bool IsSpare(const std::string& text) {
    const std::string lower = absl::AsciiStrToLower(text);
    return std::ranges::any_of(std::array{"pad", "unused", "reserved", "placeholder", "empty",
                                          "dummy", "unk", "mask", "extra"},
                               [&](const char* word) { return absl::StrContains(lower, word); });
  }

  const ChatSetup* chat_;
  std::string template_;
  TokenIndex index_;
  std::map<int64_t, std::string> texts_;
};

}  // namespace

StatusOr<int64_t> ChoosePadding(const ChatSetup& chat, int64_t vocabulary,
                                std::vector<std::string>& warnings) {
  ABSL_ASSIGN_OR_RETURN(const Tokens tokens, Tokens::Of(chat));
  for (const int64_t id : tokens.Candidates()) {
    if (id < vocabulary && !tokens.Refuse(id)) return id;
  }
  int64_t id = vocabulary - 1;
  while (id > 0 && tokens.Refuse(id)) --id;
  warnings.push_back(StrCat("the tokenizer has no spare token, so prompts are padded with token ",
                            id, "; a prompt that holds it gets a wrong answer"));
  return id;
}

StatusOr<Refusal> RefusePadding(int64_t id, const ChatSetup& chat) {
  ABSL_ASSIGN_OR_RETURN(const Tokens tokens, Tokens::Of(chat));
  return tokens.Refuse(id);
}

}  // namespace npuc::qnn
