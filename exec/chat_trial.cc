#include "exec/chat_trial.h"

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "exec/tokenizer.h"
#include "frontends/chat/jinja/portable.h"
#include "frontends/chat/templates.h"
#include "frontends/chat/tokenizer_files.h"
#include "frontends/chat/vocabulary.h"
#include "support/child_job.h"
#include "support/os/process.h"

namespace npuc {
namespace {

constexpr std::chrono::seconds kTrialPatience(20);
constexpr uint64_t kTrialMemory = uint64_t{2} << 30;

constexpr std::string_view kOneTurn = "one turn";
constexpr std::string_view kTrialQuestion = "How high is the tide in Tromsø?";
constexpr std::string_view kTrialChats = R"({
  "one turn": {"messages": [$ASK]},
  "a system message": {"messages": [{"role": "system", "content": "Be brief."}, $ASK]},
  "several turns": {"messages": [
    {"role": "user", "content": "Hello."},
    {"role": "assistant", "content": "<think>\nA greeting.\n</think>\n\nHello!"}, $ASK]},
  "tools": {"messages": [$ASK], "tools": [$TOOL]},
  "a tool's result": {"tools": [$TOOL], "messages": [$ASK,
    {"role": "assistant", "content": "", "tool_calls": [
      {"type": "function", "id": "call12345", "function": {"name": "tide", "arguments": {"port": "Tromsø"}}}]},
    {"role": "tool", "name": "tide", "tool_call_id": "call12345", "content": "2.1 m"}]}})";
constexpr std::string_view kTrialTool = R"({"type": "function", "function": {
  "name": "tide", "description": "The height of the tide.", "parameters": {
    "type": "object", "properties": {"port": {"type": "string", "description": "Where."}}, "required": ["port"]}}})";

// Marks the errors that a template raises. It stays on the first line, so that rows keep their
// numbers.
constexpr std::string_view kRefusalMark = "the template says: ";
constexpr std::string_view kRefusalMarker =
    "{% set npuc_raise = raise_exception %}{% macro raise_exception(npuc_reason) %}"
    "{{ npuc_raise('the template says: ' ~ npuc_reason) }}{% endmacro %}";

// The template's engine comes only with a tokenizer, and a real vocabulary takes a second to load.
StatusOr<Json> RenderTrialChats(const Json& request) {
  Json config = request;
  config["tokenizer_class"] = kPlainTokenizerClass;
  FileSet files;
  files.Put(kTokenizerConfigFile, DumpJson(config));
  files.Put(kTokenizerFile, R"({"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}})");
  ABSL_ASSIGN_OR_RETURN(const Tokenizer engine, Tokenizer::Open(files, /*for_many_chats=*/true));
  LimitOwnMemory(kTrialMemory);
  const std::string ask = Json{{"role", "user"}, {"content", kTrialQuestion}}.dump();
  ABSL_ASSIGN_OR_RETURN(
      const Json chats,
      ParseJsonObject(absl::StrReplaceAll(kTrialChats, {{"$ASK", ask}, {"$TOOL", kTrialTool}})));
  Json results = Json::object();
  for (const auto& [kind, chat] : chats.items()) {
    const StatusOr<std::string> text = engine.ApplyChatTemplate(
        chat["messages"], chat.value("tools", Json()), /*prompts_answer=*/true);
    results[kind] = text.ok() ? Json{{"prompt", *text}} : Json{{"error", text.status().message()}};
  }
  return results;
}

const ChildJob kTrialJob("chat-trial", RenderTrialChats);

TriedChat ToTriedChat(const std::string& kind, const Json& result) {
  if (result.contains("prompt")) return {kind, TriedChat::Outcome::kRendered, result["prompt"]};
  const std::string error = result["error"];
  const size_t mark = error.find(kRefusalMark);
  if (mark == std::string::npos) return {kind, TriedChat::Outcome::kFailed, error};
  return {kind, TriedChat::Outcome::kRefused, error.substr(mark, error.rfind(" at row ") - mark)};
}

}  // namespace

std::string TriedChat::Problem() const {
  if (outcome == Outcome::kFailed || IsFatal()) return StrCat("in a chat with ", kind, ", ", text);
  if (kind == kOneTurn && !absl::StrContains(text, kTrialQuestion))
    return "the chat template leaves out or changes a question that is plain text";
  return "";
}

// Many a template fails in transformers too, if tools are not as it expects them.
bool TriedChat::IsFatal() const {
  return outcome == Outcome::kFailed ? !absl::StrContains(kind, "tool")
                                     : outcome == Outcome::kRefused && kind == kOneTurn;
}

StatusOr<std::vector<TriedChat>> TryChats(const FileSet& files) {
  std::vector<TriedChat> chats;
  const std::string text = FindChatTemplate(files).value_or("");
  // MakeChatPortable() has warned of a template that is too long, and lengthens any other.
  if (text.empty() || text.size() > 2 * jinja::kLongestTemplate) return chats;
  Json request = {{"chat_template", StrCat(kRefusalMarker, text)}};
  for (const char* role : {"bos_token", "eos_token"})
    request[role] = SpecialText(files, role).value_or("");
  const StatusOr<Json> results = kTrialJob.Run(request, kTrialPatience);
  if (absl::IsAborted(results.status())) {
    chats.push_back({std::string(kOneTurn), TriedChat::Outcome::kFailed,
                     StrCat("the chat template fails: ", results.status().message())});
    return chats;
  }
  if (!results.ok()) return SystemFailure(results.status().message());
  for (const auto& [kind, result] : results->items()) chats.push_back(ToTriedChat(kind, result));
  return chats;
}

}  // namespace npuc
