// Runs a model as its runtime would in a chat: whole, with all weights in memory, and on tokens
// that are not known beforehand.
#pragma once

#include "exec/language_model.h"
#include "exec/logits.h"
#include "exec/overflow.h"

namespace npuc {

class Predictor final : public LanguageModel {
 public:
  static StatusOr<Predictor> Open(Executable executable, int64_t max_seq_len);

  int64_t context_length() const override { return max_seq_len_; }
  // Runs only the tokens that extend those of the call before, unless LongRoPE switches.
  StatusOr<std::vector<float>> Next(std::span<const int64_t> tokens) override;
  std::optional<std::string> TakeOverflow() override;

 private:
  // An executable that is ready to be called.
  struct Loaded {
    static StatusOr<Loaded> Open(Executable executable, int64_t max_seq_len,
                                 const Session* sibling);

    Executable executable;
    OverflowWatch watch;
    Session session;
  };

  Predictor(Loaded main, std::optional<Loaded> prefill, int64_t max_seq_len)
      : main_(std::move(main)), prefill_(std::move(prefill)), max_seq_len_(max_seq_len) {}

  bool HasLongFactors(size_t length) const {
    const int64_t rope_switch = main_.executable.rope_switch;
    return rope_switch > 0 && std::cmp_greater(length, rope_switch);
  }
  // How many of the tokens after the cached ones the next call takes, in a sequence of `length`.
  size_t NextCallLength(size_t length) const;
  // Empties the states, with room for at least `length` tokens.
  Status Restart(int64_t length);
  // Runs the tokens after the cached ones, and gives their logits.
  StatusOr<Array> Append(Loaded& callee, std::span<const int64_t> tokens);
  // Takes as many of the uncached tokens as are worth it through the prefill, if there is one.
  Status Prefill(std::span<const int64_t> tokens);

  Loaded main_;
  std::optional<Loaded> prefill_;
  int64_t max_seq_len_;
  std::vector<CarriedState> states_;
  // The states' current values, by the names of their inputs.
  Arrays pasts_;
  int64_t room_ = 0;
  std::vector<int64_t> cached_;
};

}  // namespace npuc
