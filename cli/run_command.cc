#include <absl/strings/ascii.h>

#include <cstdio>
#include <iostream>
#include <optional>

#include "api/chat.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "support/os/process.h"

namespace npuc::cli {
namespace {

// Reads standard input up to `end`. Stops just beyond the limit, which Chat::Ask() then reports.
// Nullopt at the end of the input.
std::optional<std::string> ReadInput(int end) {
  std::string text;
  int next = EOF;
  while (text.size() <= kLargestQuestion && (next = ReadInputByte()) != EOF && next != end)
    text += static_cast<char>(next);
  return text.empty() && next == EOF ? std::nullopt : std::optional(text);
}

// As in `cat notes.txt | npuc run DIR "Sum this up."`.
std::string WithPipedText(const std::string& prompt) {
  std::string piped = IsInputRedirected() ? ReadInput(EOF).value_or("") : "";
  if (piped.size() > kLargestQuestion) return piped;
  const std::string_view text = absl::StripTrailingAsciiWhitespace(piped);
  return StrCat(text, text.empty() || prompt.empty() ? "" : "\n\n", prompt);
}

Status Respond(Chat& chat, std::string_view question, bool as_json) {
  const auto show = [&](std::string_view piece) { return as_json ? OkStatus() : PrintText(piece); };
  ABSL_ASSIGN_OR_RETURN(const Answer answer, chat.Ask(question, show));
  if (as_json) return PrintJson(ToJson(answer, chat.device()));
  ABSL_RETURN_IF_ERROR(PrintText("\n"));
  for (const std::string& note : answer.notes) Log("note: " + note);
  return OkStatus();
}

}  // namespace

Status Run(const RunArguments& arguments) {
  ReuseLargeBuffers();
  const bool is_interactive = IsTerminal(Stream::kError);
  ChatOptions options = arguments.options;
  if (is_interactive) options.log = Log;
  ABSL_ASSIGN_OR_RETURN(Chat chat, Chat::Open(options));
  if (!arguments.json && (is_interactive || !chat.device().is_obvious))
    Log("running on " + chat.device().description);
  if (arguments.prompt) return Respond(chat, WithPipedText(*arguments.prompt), arguments.json);
  if (is_interactive) Log("Each line is a question. Ctrl-D ends the chat.");
  while (true) {
    if (is_interactive) std::cerr << "> ";
    const std::optional<std::string> line = ReadInput('\n');
    if (!line) break;
    const std::string_view question =
        line->size() > kLargestQuestion ? *line : absl::StripAsciiWhitespace(*line);
    if (!question.empty()) ABSL_RETURN_IF_ERROR(Respond(chat, question, arguments.json));
  }
  if (is_interactive) Log("");
  return OkStatus();
}

}  // namespace npuc::cli
