#include "exec/encoder/frames.h"

#include <absl/strings/str_split.h>

#include "exec/tokenizer.h"
#include "frontends/chat/folder.h"
#include "frontends/chat/portable/portable.h"

namespace npuc {
namespace {

StatusOr<std::vector<std::string>> FrameFor(const std::string& prompt, const Tokenizer& tokenizer,
                                            const Source& source) {
  // Characters for private use stand for the texts.
  const std::array<std::string, 2> marks = {"\uE000", "\uE001"};
  const bool ranks = source.encoder->ranks;
  Json messages = Json::array();
  const auto add = [&](const char* role, const std::string& text) {
    const Json parts = Json::array({{{"type", "text"}, {"text", text}}});
    messages.push_back(
        {{"role", role}, {"content", source.chat_format->has_parts ? parts : Json(text)}});
  };
  if (!prompt.empty()) add("system", prompt);
  add(ranks ? "query" : "user", marks[0]);
  if (ranks) add("document", marks[1]);
  ABSL_ASSIGN_OR_RETURN(
      std::string rest,
      tokenizer.ApplyChatTemplate(messages, nullptr, source.chat_format->prompts_answer));
  std::vector<std::string> frame;
  for (const std::string& mark : std::span(marks).first(ranks ? 2 : 1)) {
    const std::vector<std::string> sides = absl::StrSplit(rest, mark);
    if (sides.size() != 2)
      return BadInput("it does not show each text once, the query before the document");
    frame.push_back(sides[0]);
    rest = sides[1];
  }
  frame.push_back(rest);
  return frame;
}

}  // namespace

Status CompleteFrames(Source& source) {
  if (!source.chat_format) return OkStatus();
  std::vector<std::string> of_chat;
  ABSL_ASSIGN_OR_RETURN(ChatSetup chat, ReadChatSetup(source.chat.files, Json::object(), of_chat));
  ABSL_RETURN_IF_ERROR(MakeChatPortable(chat.files, of_chat));
  ABSL_ASSIGN_OR_RETURN(const Tokenizer tokenizer, Tokenizer::Open(chat.files));
  std::map<std::string, std::string> prompts = source.encoder->prompts;
  prompts[""] = "";
  for (const auto& [name, prompt] : prompts) {
    ABSL_ASSIGN_OR_RETURN(source.encoder->frames[name],
                          Within(FrameFor(prompt, tokenizer, source), "the chat template"));
  }
  return OkStatus();
}

}  // namespace npuc
