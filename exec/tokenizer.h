// onnxruntime-genai's tokenizer.
#pragma once

#include <functional>
#include <optional>

#include "exec/genai_library.h"
#include "frontends/chat/setup.h"
#include "frontends/chat/tokenizer_files.h"

namespace npuc {

// A tokenizer or a template that the library refuses is bad input. A library that cannot be loaded
// is a system failure.
//
// A process has one environment of ONNX Runtime, and a Tokenizer holds it with settings that suit
// no Session. So while a Tokenizer lives, do not open the first Session.
class Tokenizer {
 public:
  // `files` are a ChatSetup's. Parsing a long template takes a second. With `for_many_chats` that
  // is done once and at once, and otherwise for each chat.
  static StatusOr<Tokenizer> Open(const FileSet& files, bool for_many_chats = false);

  // Gives the text that a token completes, which is empty within a character and for a special
  // token.
  using Stream = std::function<StatusOr<std::string>(int64_t token)>;

  // Recognizes the special tokens that the UTF-8 `text` spells out. Only with `is_document` does it
  // add those that the tokenizer puts around a text.
  StatusOr<std::vector<int64_t>> Encode(const std::string& text, bool is_document = false) const;
  // The stream must not outlive the tokenizer.
  StatusOr<Stream> StartDecoding() const;

  bool has_chat_template() const { return !chat_template_.empty(); }
  // The text that the chat template makes of a list of {"role", "content"}, and of a list of tools
  // or null.
  StatusOr<std::string> ApplyChatTemplate(const Json& messages, const Json& tools = nullptr,
                                          bool prompts_answer = false) const;

 private:
  Tokenizer(std::shared_ptr<const GenaiLibrary> library, CObject handle)
      : library_(std::move(library)), handle_(std::move(handle)) {}

  // Takes the steps before the vocabulary that the library leaves out.
  StatusOr<std::string> Normalize(const std::string& text) const;
  StatusOr<std::string> Render(const char* chat_template, const Json& messages, const Json& tools,
                               bool prompts_answer) const;

  std::shared_ptr<const GenaiLibrary> library_;
  CObject handle_;
  std::string chat_template_;
  bool is_template_parsed_ = false;
  bool composes_ = false;
  // Set if only a text's first stretch gets a space before it, and the library gives it none.
  std::optional<TokenIndex> markers_;
};

}  // namespace npuc
