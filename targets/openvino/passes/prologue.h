// The inputs of a stateful IR, the values that all its layers take from them, and its states.
#pragma once

#include "passes/core/pass.h"
#include "targets/openvino/ir/ops.h"

namespace npuc::openvino {

class Prologue {
 public:
  // The graph has the canonical form. This adds the input beam_idx to it.
  explicit Prologue(PassContext& context);

  // Reads a state of [batch, dims...], where a KV cache has 0 for its length, and assigns it what
  // `update` makes of it. Gives that new state.
  Value* UpdateState(StateKind kind, const Ints& dims, absl::FunctionRef<Value*(Value*)> update,
                     Ops& ops);

  std::vector<Value*> inputs() const { return {tokens, mask, positions, beams}; }
  // The results of the Assigns so far.
  const std::vector<Value*>& states() const { return states_; }

  // For the nodes that all layers share.
  Ops shared;
  Value* tokens;
  Value* mask;
  Value* positions;
  Value* beams;
  Value* shape_of_tokens;
  // The shape [batch].
  Value* batch;

 private:
  StateIds ids_;
  std::vector<Value*> states_;
};

}  // namespace npuc::openvino
