#include "api/chat.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "api/opening.h"
#include "exec/predictor.h"
#include "frontends/chat/folder.h"
#include "frontends/chat/tokenizer_files.h"
#include "frontends/hub/name.h"
#include "ir/interface.h"
#include "support/paths.h"
#include "support/text.h"
#include "support/utf8.h"
#include "targets/registry.h"

namespace npuc {
namespace {

// A list, one tool, or a request of OpenAI's API with its "tools".
StatusOr<Json> ParseTools(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(Json tools, ParseJson(text));
  if (tools.is_object())
    tools = tools.contains("tools") ? Json(tools["tools"]) : Json::array({tools});
  const auto has_name = [](const Json& tool) {
    return FindMember(tool, {"function", "name"}) || FindMember(tool, {"name"});
  };
  if (tools.empty() || !tools.is_array() || !std::ranges::all_of(tools, has_name))
    return BadInput(R"(it must be a list of {"type": "function", "function": {"name": ...}})");
  return tools;
}

// Vocabularies have hundreds of special tokens that mean nothing, such as <unused12>.
bool IsPlaceholder(std::string_view token) {
  return absl::StrContains(token, "unused") || absl::StrContains(token, "reserved");
}

// The templates of gpt-oss refuse an earlier answer that still has its channels. Other templates
// drop earlier reasoning themselves.
std::string AsEarlierAnswer(const std::string& text) {
  constexpr std::string_view kFinalChannel = "<|channel|>final<|message|>";
  if (const size_t at = text.rfind(kFinalChannel); at != std::string::npos)
    return text.substr(at + kFinalChannel.size());
  return text.starts_with("<|channel|>") ? "" : text;
}

StatusOr<ChatSetup> ChatSetupOf(const fs::path& bundle, const Manifest& manifest) {
  FileSet files;
  ABSL_RETURN_IF_ERROR(AddChatFiles(bundle, files));
  if (!files.Has(kTokenizerFile))
    return BadInput(PathText(bundle), " has no ", kTokenizerFile,
                    "; put it beside the model, and compile again");
  Json genai_config = Json::object();
  if (manifest.Lists(kGenaiConfigFile)) {
    ABSL_ASSIGN_OR_RETURN(const std::string text,
                          ReadFile(bundle / kGenaiConfigFile, kLargestJsonFile));
    ABSL_ASSIGN_OR_RETURN(genai_config, Within(ParseJsonObject(text), kGenaiConfigFile));
  }
  // The build has given these warnings.
  std::vector<std::string> warnings;
  return ReadChatSetup(std::move(files), genai_config, warnings);
}

}  // namespace

std::string ToJson(const Answer& answer, const RunDevice& device) {
  constexpr const char* kStops[] = {"end_token", "max_tokens", "context_full"};
  return DumpJson({{"format_version", 1},
                   {"text", answer.text},
                   {"stop", kStops[static_cast<int>(answer.stop)]},
                   {"tokens", answer.tokens},
                   {"prompt_tokens", answer.prompt_tokens},
                   {"device", kRunsOnNames[static_cast<size_t>(device.kind)]},
                   {"where", device.description},
                   {"notes", answer.notes}});
}

StatusOr<Chat> Chat::Open(const ChatOptions& options) {
  ABSL_ASSIGN_OR_RETURN(const Manifest manifest, LoadManifestFor("run", options.bundle));
  ABSL_ASSIGN_OR_RETURN(ChatSetup setup, ChatSetupOf(options.bundle, manifest));
  if (!std::isfinite(options.temperature.value_or(0)))
    return BadInput("--temperature must be a number");
  if (options.temperature > 0)
    setup.sampling.update({{"do_sample", true}, {"temperature", *options.temperature}});
  if (options.is_greedy || options.temperature == 0) setup.sampling["do_sample"] = false;
  Chat chat(options, setup);
  ABSL_RETURN_IF_ERROR(chat.ReadMarkers(setup));
  if (!options.tools.empty()) {
    ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(options.tools, kLargestQuestion));
    ABSL_ASSIGN_OR_RETURN(chat.tools_, Within(ParseTools(text), PathText(options.tools)));
  }
  ABSL_ASSIGN_OR_RETURN(chat.artifact_, OpenToRun(options.bundle, manifest));
  // The tokenizer comes second, so that ONNX Runtime starts with the sessions' settings.
  ABSL_RETURN_IF_ERROR(chat.LoadModel(manifest));
  chat.context_ = chat.model_->context_length();
  ABSL_ASSIGN_OR_RETURN(chat.tokenizer_, Tokenizer::Open(setup.files, /*for_many_chats=*/true));
  if (!options.system_message.empty() && !chat.tokenizer_->has_chat_template())
    return BadInput("the model has no chat template, and so takes no --system");
  if (!chat.tools_.is_null() && !chat.ShowsTools())
    return BadInput("the model's chat template has no place for tools, and so it takes no --tools");
  return chat;
}

Status Chat::LoadModel(const Manifest& manifest) {
  ABSL_ASSIGN_OR_RETURN(
      Executable executable,
      Within(AsDecoder(*artifact_).ToExecutable(LogitRows::kLast, options_.threads),
             "the bundle does not run"));
  vocabulary_ = VocabularySize(*executable.model.graph);
  const auto load = [&](const VendorRuntime& runtime) -> Status {
    ABSL_ASSIGN_OR_RETURN(model_, runtime.load({.threads = options_.threads}));
    return OkStatus();
  };
  ABSL_ASSIGN_OR_RETURN(device_,
                        LoadOnDevice(options_.device, manifest, *artifact_, options_.log, load));
  if (device_.kind != RunsOn::kCpu) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(Predictor predictor,
                        Within(Predictor::Open(std::move(executable), manifest.options.max_seq_len),
                               "the bundle does not run"));
  model_ = std::make_unique<Predictor>(std::move(predictor));
  return OkStatus();
}

Status Chat::ReadMarkers(const ChatSetup& setup) {
  ABSL_ASSIGN_OR_RETURN(const TokenIndex index, TokenIndex::Of(setup.files, {}));
  ABSL_ASSIGN_OR_RETURN(auto roles, SpecialTexts(setup.files));
  for (const auto& [text, id] : index.ids) {
    added_[id] = text;
    const bool is_mute = text == roles["bos_token"] || text == roles["pad_token"] ||
                         text == roles["unk_token"] || IsPlaceholder(text);
    if (index.special.contains(id) && !is_mute) markers_.insert(id);
  }
  return OkStatus();
}

bool Chat::ShowsTools() const {
  const Json messages = Json::array({{{"role", "user"}, {"content", "?"}}});
  const StatusOr<std::string> with_tools = tokenizer_->ApplyChatTemplate(messages, tools_);
  return tokenizer_->has_chat_template() &&
         (!with_tools.ok() || with_tools != tokenizer_->ApplyChatTemplate(messages));
}

Status Chat::CheckKnown(std::span<const int64_t> tokens) const {
  const int64_t largest = std::ranges::max(tokens);
  if (vocabulary_ == 0 || largest < vocabulary_) return OkStatus();
  return BadInput("the prompt has the token ",
                  added_.contains(largest) ? StrCat("'", added_.at(largest), "'") : StrCat(largest),
                  ", which the tokenizer knows and the model, with its ", vocabulary_,
                  " tokens, does not");
}

StatusOr<std::vector<int64_t>> Chat::PromptFor(const std::string& question, Answer& answer) {
  if (!tokenizer_->has_chat_template()) {
    answer.notes.emplace_back("the model has no chat template, so it continued the text");
    return tokenizer_->Encode(question, /*is_document=*/true);
  }
  for (const size_t remembered = turns_.size();; turns_.erase(turns_.begin(), turns_.begin() + 2)) {
    Json messages = Json::array();
    if (!options_.system_message.empty())
      messages.push_back({{"role", "system"}, {"content", options_.system_message}});
    for (size_t i = 0; i <= turns_.size(); ++i) {
      messages.push_back({{"role", i % 2 == 0 ? "user" : "assistant"},
                          {"content", i < turns_.size() ? turns_[i] : question}});
    }
    ABSL_ASSIGN_OR_RETURN(const std::string text,
                          tokenizer_->ApplyChatTemplate(messages, tools_, /*prompts_answer=*/true));
    ABSL_ASSIGN_OR_RETURN(std::vector<int64_t> tokens, tokenizer_->Encode(text));
    // A quarter of the context is kept for the answer.
    if (!turns_.empty() &&
        std::ssize(tokens) + std::min(options_.max_tokens, context_ / 4) > context_)
      continue;
    if (const size_t forgotten = (remembered - turns_.size()) / 2; forgotten > 0)
      answer.notes.push_back(
          StrCat("the context was full, so the model forgot ", Plural(forgotten, "turn")));
    return tokens;
  }
}

StatusOr<Answer> Chat::Ask(std::string_view question,
                           absl::FunctionRef<Status(std::string_view)> show) {
  if (question.size() > kLargestQuestion)
    return BadInput("the prompt is longer than ", FormatBytes(kLargestQuestion));
  ABSL_ASSIGN_OR_RETURN(const std::string text, Within(DecodeUtf8(question), "the prompt"));
  Answer answer;
  ABSL_ASSIGN_OR_RETURN(answer.prompt_tokens, PromptFor(text, answer));
  std::vector<int64_t> sequence = answer.prompt_tokens;
  if (sequence.empty()) return BadInput("the prompt is empty");
  ABSL_RETURN_IF_ERROR(CheckKnown(sequence));
  if (std::ssize(sequence) > context_) {
    return BadInput("the prompt has ", sequence.size(), " tokens, and the bundle takes ", context_,
                    "; compile with a larger --max-seq-len");
  }
  ABSL_ASSIGN_OR_RETURN(const Tokenizer::Stream decode, tokenizer_->StartDecoding());
  while (std::ssize(answer.tokens) < options_.max_tokens && std::ssize(sequence) <= context_) {
    ABSL_ASSIGN_OR_RETURN(std::vector<float> logits,
                          Within(model_->Next(sequence), "the bundle does not run"));
    if (!std::ranges::all_of(logits, [](float logit) { return logit < HUGE_VALF; }))
      return CheckFailed(model_->TakeOverflow().value_or(
          "the logits hold NaN or infinity; npuc validate --against names the cause"));
    const int64_t token = picker_.Pick(std::move(logits), sequence, ends_);
    if (std::ranges::count(ends_, token) > 0) break;
    sequence.push_back(answer.tokens.emplace_back(token));
    ABSL_ASSIGN_OR_RETURN(std::string piece, decode(token));
    if (piece.empty() && markers_.contains(token)) piece = added_.at(token);
    answer.text += piece;
    ABSL_RETURN_IF_ERROR(show(piece));
  }
  if (std::ssize(answer.tokens) == options_.max_tokens) {
    answer.stop = Answer::Stop::kMaxTokens;
    answer.notes.push_back(StrCat("the answer was cut at --max-tokens ", options_.max_tokens));
  } else if (std::ssize(sequence) > context_) {
    answer.stop = Answer::Stop::kContextFull;
    answer.notes.push_back(
        StrCat("the answer was cut where the bundle's ", context_, " tokens end"));
  }
  if (auto overflow = model_->TakeOverflow()) answer.notes.push_back(*std::move(overflow));
  turns_.insert(turns_.end(), {text, AsEarlierAnswer(answer.text)});
  return answer;
}

}  // namespace npuc
