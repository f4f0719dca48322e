// Tries a few chats in onnxruntime-genai's own engine for templates. A template is a program from a
// stranger, so the trial has a process of its own, with limits on its time and memory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/chat/setup.h"

namespace npuc {

struct TriedChat {
  enum class Outcome : uint8_t {
    kRendered,
    // The template itself raises an error, as it would in transformers.
    kRefused,
    kFailed,
  };

  // Why users cannot count on such a chat. Empty if they can, or if the model just does not take
  // it.
  std::string Problem() const;
  // Whether the problem keeps the model from chatting at all, or in a way that every program needs.
  bool IsFatal() const;
  bool operator==(const TriedChat&) const = default;

  // Such as "a system message".
  std::string kind;
  Outcome outcome = Outcome::kRendered;
  // The prompt, or the error.
  std::string text;
};

// Gives no chats if `files` have no template. An error is a system failure.
StatusOr<std::vector<TriedChat>> TryChats(const FileSet& files);

}  // namespace npuc
