// Runs a model as its runtime would in a chat: whole, with all weights in memory, and on tokens
// that are not known beforehand.
#pragma once

#include "exec/steps.h"

namespace npuc {

// A session that carries its states, such as the KV cache, from one run to the next.
class StatefulSession {
 public:
  static StatusOr<StatefulSession> Open(const Model& model, const SessionSetup& setup);

  Status Restart(std::vector<State> states);
  // Gives the outputs that are no states.
  StatusOr<Arrays> Run(const Arrays& feeds);

 private:
  explicit StatefulSession(Session session) : session_(std::move(session)) {}

  Session session_;
  std::vector<State> states_;
  Arrays pasts_;
};

class Predictor {
 public:
  virtual ~Predictor() = default;

  // The logits of the token that follows `tokens`, which the caller keeps within the bundle's
  // max_seq_len. If they extend those of the call before, only the new tokens run.
  StatusOr<std::vector<float>> Next(std::span<const int64_t> tokens);

 protected:
  // `chunk` is the most tokens in a call of Append().
  explicit Predictor(size_t chunk) : chunk_(chunk) {}

 private:
  // Empties the caches, with room for at least `length` tokens. Gives the room that they have.
  virtual StatusOr<int64_t> Restart(int64_t length) = 0;
  // Runs tokens behind the `past` ones. The result's last row is the last token's logits.
  virtual StatusOr<Array> Append(int64_t past, std::span<const int64_t> tokens) = 0;

  size_t chunk_;
  int64_t room_ = 0;
  std::vector<int64_t> cached_;
};

// The default `chunk`. Each token's logits take memory, and longer chunks are hardly faster.
inline constexpr size_t kPromptChunk = 64;

// For a model with the inputs that exec/generation.h knows.
StatusOr<std::unique_ptr<Predictor>> StartDecoder(const Model& model, int64_t max_seq_len,
                                                  const SessionSetup& setup);

}  // namespace npuc
