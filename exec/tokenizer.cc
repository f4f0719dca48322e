#include "exec/tokenizer.h"

#include <absl/cleanup/cleanup.h>

#include "absl/strings/match.h"
#include "frontends/chat/templates.h"
#include "frontends/chat/tokenizer_files.h"
#include "frontends/chat/tokenizer_steps.h"
#include "support/paths.h"
#include "support/utf8.h"
#include "weights/file_writer.h"

namespace npuc {

namespace {

// The library reads a tokenizer only from a folder that looks like a model's.
Status WriteTokenizerFolder(const FileSet& files, const std::string& chat_template,
                            const fs::path& folder) {
  ABSL_ASSIGN_OR_RETURN(Json config, files.Object(kTokenizerConfigFile));
  ABSL_ASSIGN_OR_RETURN(const Json overrides, files.Object(kGenaiTokenizerConfigFile));
  config["chat_template"] = chat_template;
  FileLayout vocabulary(kTokenizerFile);
  vocabulary.Append(kTokenizerFile, files.all().at(kTokenizerFile));
  const std::array layouts = {
      vocabulary, FileLayout::OfBytes(kTokenizerConfigFile, DumpJson(config)),
      FileLayout::OfBytes(kGenaiTokenizerConfigFile, DumpJson(overrides)),
      FileLayout::OfBytes("genai_config.json", R"({"model": {"context_length": 1}})")};
  return WriteFiles(folder, layouts, /*threads=*/1).status();
}

}  // namespace

StatusOr<Tokenizer> Tokenizer::Open(const FileSet& files, bool for_many_chats) {
  if (!files.Has(kTokenizerFile)) {
    return BadInput("the model has no tokenizer to read a text with; put its ", kTokenizerFile,
                    " beside it");
  }
  ABSL_ASSIGN_OR_RETURN(const auto library, GenaiLibrary::Acquire());
  ABSL_ASSIGN_OR_RETURN(std::string chat_template, FindChatTemplate(files));
  ABSL_ASSIGN_OR_RETURN(const TokenizerSteps steps, TokenizerSteps::Of(files));
  ABSL_ASSIGN_OR_RETURN(const auto folder, TempFolder::Create());
  ABSL_RETURN_IF_ERROR(
      WriteTokenizerFolder(files, for_many_chats ? chat_template : "", folder->path()));
  ABSL_ASSIGN_OR_RETURN(CObject handle, Within(CreateObject(*library, library->create_tokenizer,
                                                            library->destroy_tokenizer,
                                                            PathText(folder->path()).c_str()),
                                               "cannot load the model's ", kTokenizerFile));
  Tokenizer tokenizer(library, std::move(handle));
  tokenizer.chat_template_ = std::move(chat_template);
  tokenizer.is_template_parsed_ = for_many_chats;
  tokenizer.composes_ = steps.ComposesUnicode();
  if (steps.Prefix() == SpacePrefix::kFirst && !steps.GenaiAddsPrefix()) {
    ABSL_ASSIGN_OR_RETURN(tokenizer.markers_, TokenIndex::Of(files, {}));
  }
  return tokenizer;
}

StatusOr<std::string> Tokenizer::Normalize(const std::string& text) const {
  const bool lacks_space = markers_ && !text.starts_with(' ') &&
                           std::ranges::none_of(markers_->ids, [&](const auto& marker) {
                             return text.starts_with(marker.first);
                           });
  const std::string spaced = lacks_space ? " " + text : text;
  return composes_ ? NormalizeUnicode(spaced, "nfc") : spaced;
}

StatusOr<std::vector<int64_t>> Tokenizer::Encode(const std::string& text, bool is_document) const {
  if (text.find('\0') != std::string::npos) return BadInput("the text has a NUL character");
  if (text.empty()) return std::vector<int64_t>();
  ABSL_ASSIGN_OR_RETURN(const std::string normal, Normalize(text));
  const char* key = "add_special_tokens";
  const char* value = is_document ? "true" : "false";
  ABSL_RETURN_IF_ERROR(library_->Check(library_->update_options(handle_.get(), &key, &value, 1)));
  void* sequences = nullptr;
  ABSL_RETURN_IF_ERROR(library_->Check(library_->create_sequences(&sequences)));
  const absl::Cleanup release = [&] { library_->destroy_sequences(sequences); };
  ABSL_RETURN_IF_ERROR(library_->Check(library_->encode(handle_.get(), normal.c_str(), sequences)));
  const int32_t* ids = library_->sequence_data(sequences, 0);
  std::vector<int64_t> tokens(ids, ids + library_->sequence_size(sequences, 0));
  // A byte that the vocabulary lacks has the id -1. transformers leaves such a byte out.
  std::erase(tokens, -1);
  return tokens;
}

StatusOr<Tokenizer::Stream> Tokenizer::StartDecoding() const {
  void* created = nullptr;
  ABSL_RETURN_IF_ERROR(library_->Check(library_->create_stream(handle_.get(), &created)));
  return [library = library_, stream = std::shared_ptr<void>(created, library_->destroy_stream)](
             int64_t token) -> StatusOr<std::string> {
    const char* text = nullptr;
    ABSL_RETURN_IF_ERROR(
        library->Check(library->decode(stream.get(), static_cast<int32_t>(token), &text)));
    return text;
  };
}

StatusOr<std::string> Tokenizer::ApplyChatTemplate(const Json& messages, const Json& tools,
                                                   bool prompts_answer) const {
  if (chat_template_.empty())
    return BadInput(R"(the model has no chat template for messages; give {"text": ...} instead)");
  StatusOr<std::string> text = Render(is_template_parsed_ ? nullptr : chat_template_.c_str(),
                                      messages, tools, prompts_answer);
  // Of a template that it could not parse while loading, the library does not say why.
  if (absl::StrContains(text.status().message(), "unsupported chat template"))
    text = Render(chat_template_.c_str(), messages, tools, prompts_answer);
  return Within(std::move(text), "the chat template fails");
}

StatusOr<std::string> Tokenizer::Render(const char* chat_template, const Json& messages,
                                        const Json& tools, bool prompts_answer) const {
  const char* text = nullptr;
  ABSL_RETURN_IF_ERROR(library_->Check(library_->apply_chat_template(
      handle_.get(), chat_template, DumpJson(messages).c_str(),
      tools.is_null() ? nullptr : DumpJson(tools).c_str(), prompts_answer, &text)));
  const absl::Cleanup release = [&] { library_->destroy_string(text); };
  return text;
}

}  // namespace npuc
