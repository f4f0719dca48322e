// Attention in MIL. The two forms of a package differ in how they keep the KV cache.
#pragma once

#include "ir/ops.h"
#include "targets/coreml/mil/builder.h"

namespace npuc::coreml {

// An attender adds the graph's inputs from kPositions on, in the order of LoweredInput.
class Attender {
 public:
  struct Result {
    // [1, tokens, heads * head size].
    Value* rows;
    // What the layer's two cache inputs become.
    std::array<Value*, 2> caches;
  };

  virtual ~Attender() = default;

  // int32 [tokens].
  virtual Value* positions() const = 0;

  // `qkv` each have a token's heads side by side. `gqa` gives the sizes, the scale, the softcap and
  // the window.
  virtual StatusOr<Result> Attend(const op::Gqa& gqa, const std::array<Value*, 3>& qkv) = 0;
};

// For one token. A cache is an input of [1, channels, 1, length], and an updated copy is an output.
std::unique_ptr<Attender> CopyingAttender(mil::Builder& builder, int64_t length);

// A cache is a version of the one state, [2 * layers, KV heads, length, head size]. Layer l has its
// keys at l, and its values at layers + l.
std::unique_ptr<Attender> StateAttender(mil::Builder& builder, int64_t length, int64_t tokens,
                                        int64_t layers);

}  // namespace npuc::coreml
