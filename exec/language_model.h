// What a chat, and a check on a device, need of whatever runs a bundle.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/status.h"

namespace npuc {

class LanguageModel {
 public:
  virtual ~LanguageModel() = default;

  virtual int64_t context_length() const = 0;

  // The logits of the token that follows `tokens`, which the caller keeps within context_length().
  // If they extend those of the call before, the model may run only the new tokens.
  virtual StatusOr<std::vector<float>> Next(std::span<const int64_t> tokens) = 0;

  // OverflowWatch::TakeFinding(), where the CPU stands for a device that computes in fp16.
  virtual std::optional<std::string> TakeOverflow() { return std::nullopt; }
};

// The base of the adapters for vendors' runtimes. Those pad a prompt, and so cannot take a second
// one after it: a sequence is one prompt, and then single tokens.
class RuntimeAdapter : public LanguageModel {
 public:
  int64_t context_length() const final { return context_length_; }
  StatusOr<std::vector<float>> Next(std::span<const int64_t> tokens) final;

 protected:
  // `rope_switch` is as in Executable.
  RuntimeAdapter(int64_t context_length, int64_t rope_switch)
      : context_length_(context_length), rope_switch_(rope_switch) {}

  // Both get the whole sequence, and give the logits after it. Prefill() starts with empty states.
  // Decode() runs only the last token, since the states hold the others.
  virtual StatusOr<std::vector<float>> Prefill(std::span<const int64_t> tokens) = 0;
  virtual StatusOr<std::vector<float>> Decode(std::span<const int64_t> tokens) = 0;

 private:
  int64_t context_length_;
  int64_t rope_switch_;
  std::vector<int64_t> cached_;
};

}  // namespace npuc
