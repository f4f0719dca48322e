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
  std::optional<std::string> TakeOverflow() override {
    return watch_ ? watch_->TakeFinding() : std::nullopt;
  }

 private:
  Predictor(Executable executable, std::optional<OverflowWatch> watch, Session session,
            int64_t max_seq_len)
      : executable_(std::move(executable)),
        watch_(std::move(watch)),
        session_(std::move(session)),
        max_seq_len_(max_seq_len) {}

  bool HasLongFactors(size_t length) const {
    return executable_.rope_switch > 0 && std::cmp_greater(length, executable_.rope_switch);
  }
  // How many of the tokens after the cached ones the next call takes, in a sequence of `length`.
  size_t NextCallLength(size_t length) const;
  // Empties the states, with room for at least `length` tokens.
  Status Restart(int64_t length);
  // Runs the tokens after the cached ones, and gives their logits.
  StatusOr<Array> Append(std::span<const int64_t> tokens);

  Executable executable_;
  std::optional<OverflowWatch> watch_;
  Session session_;
  int64_t max_seq_len_;
  std::vector<CarriedState> states_;
  // The states' current values, by the names of their inputs.
  Arrays pasts_;
  int64_t room_ = 0;
  std::vector<int64_t> cached_;
};

}  // namespace npuc
