#include "frontends/chat/padding.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "frontends/chat/templates.h"
#include "frontends/chat/tokenizer_files.h"

namespace npuc {
namespace {

// Whether plain text can give the token: it is an ordinary one, or stands for unknown characters.
StatusOr<bool> ComesFromPlainText(int64_t id, const FileSet& files) {
  if (!files.Has(kTokenizerFile)) return false;
  ABSL_ASSIGN_OR_RETURN(const TokenIndex index, TokenIndex::Of(files, {}));
  ABSL_ASSIGN_OR_RETURN(const std::string unknown, SpecialText(files, "unk_token"));
  return !index.added.contains(id) || (index.ids.contains(unknown) && index.ids.at(unknown) == id);
}

}  // namespace

StatusOr<std::optional<std::string_view>> WhyPromptsHold(int64_t id, const SpecialTokens& tokens,
                                                         const FileSet& files) {
  if (std::ranges::count(tokens.ends, id) > 0) return "it ends a turn";
  if (tokens.begin == id) return "it begins a text";
  ABSL_ASSIGN_OR_RETURN(const std::string chat_template, FindChatTemplate(files));
  if (chat_template.empty()) return std::nullopt;
  ABSL_ASSIGN_OR_RETURN(const TokenIndex added, TokenIndex::Of(files, {}));
  for (const auto& [text, token] : added.ids) {
    if (token == id && absl::StrContains(chat_template, text)) return "the chat template uses it";
  }
  return std::nullopt;
}

int64_t ChoosePadId(const ChatSetup& chat) {
  const std::optional<int64_t> own = chat.tokens.padding;
  if (!own) return kUnusedPadId;
  const auto use = WhyPromptsHold(*own, chat.tokens, chat.files);
  const bool is_free = use.ok() && !*use && !ComesFromPlainText(*own, chat.files).value_or(true);
  return is_free ? *own : kUnusedPadId;
}

}  // namespace npuc
