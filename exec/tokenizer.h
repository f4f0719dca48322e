// onnxruntime-genai's tokenizer, which is loaded on first use. NPUC_ONNXRUNTIME_GENAI names another
// build of the library.
#pragma once

#include "frontends/chat/setup.h"

namespace npuc {

// A tokenizer or a template that the library refuses is bad input. A library that cannot be loaded
// is a system failure.
//
// A process has one environment of ONNX Runtime, and a Tokenizer holds it with settings that suit
// no Session. So while a Tokenizer lives, open neither a Session nor another Tokenizer.
class Tokenizer {
 public:
  // `files` are a ChatSetup's.
  static StatusOr<Tokenizer> Open(const FileSet& files);

  // Adds no special token, but recognizes any that the UTF-8 `text` spells out.
  StatusOr<std::vector<int64_t>> Encode(const std::string& text) const;

  // The text that the chat template makes of a list of {"role", "content"}, with no prompt for a
  // further answer.
  StatusOr<std::string> ApplyChatTemplate(const Json& messages) const;

 private:
  struct Library;
  struct Closer {
    void operator()(void* tokenizer) const;
    const Library* library;
  };
  using Handle = std::unique_ptr<void, Closer>;

  Tokenizer(const Library& library, Handle handle, std::string chat_template)
      : library_(&library), handle_(std::move(handle)), chat_template_(std::move(chat_template)) {}

  const Library* library_;
  Handle handle_;
  std::string chat_template_;
};

}  // namespace npuc
