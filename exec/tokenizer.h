// onnxruntime-genai's tokenizer, which is loaded on first use. NPUC_ONNXRUNTIME_GENAI names another
// build of the library.
#pragma once

#include <functional>

#include "frontends/chat/setup.h"

namespace npuc {

// A tokenizer or a template that the library refuses is bad input. A library that cannot be loaded
// is a system failure.
//
// A process has one environment of ONNX Runtime, and a Tokenizer holds it with settings that suit
// no Session. So while a Tokenizer lives, open neither the first Session nor another Tokenizer.
class Tokenizer {
 public:
  // `files` are a ChatSetup's.
  static StatusOr<Tokenizer> Open(const FileSet& files);

  // Gives the text that a token completes, which is empty within a character and for a special
  // token.
  using Stream = std::function<StatusOr<std::string>(int64_t token)>;

  // Recognizes the special tokens that the UTF-8 `text` spells out. Only with `is_document` does it
  // add those that the tokenizer puts around a text.
  StatusOr<std::vector<int64_t>> Encode(const std::string& text, bool is_document = false) const;
  // The stream must not outlive the tokenizer.
  StatusOr<Stream> StartDecoding() const;

  bool has_chat_template() const { return !chat_template_.empty(); }
  // The text that the chat template makes of a list of {"role", "content"}.
  StatusOr<std::string> ApplyChatTemplate(const Json& messages, bool prompts_answer = false) const;

 private:
  struct Library;
  struct Closer {
    void operator()(void* tokenizer) const;
    const Library* library;
  };
  using Handle = std::unique_ptr<void, Closer>;

  Tokenizer(const Library& library, Handle handle, std::string chat_template, bool composes)
      : library_(&library),
        handle_(std::move(handle)),
        chat_template_(std::move(chat_template)),
        composes_(composes) {}

  const Library* library_;
  Handle handle_;
  std::string chat_template_;
  // The library skips the NFC normalizer that tokenizer.json may ask for.
  bool composes_;
};

}  // namespace npuc
