// Mamba's scan with no loop. Intel's compiler has an operator for the delta rule's Loop, but it
// unrolls any other, and does not finish for a prompt of 1024 tokens.
#pragma once

#include "targets/openvino/ir/ops.h"

namespace npuc::openvino {

// The operands of a recurrence. A step's padding has a log decay and a rate of 0.
struct ScanOperands {
  // [batch, heads, sequence, size]
  Value* queries;
  Value* keys;
  Value* values;
  // [batch, heads, sequence]
  Value* log_decay;
  Value* rate;
  int64_t heads;
  int64_t key_size;
  int64_t value_size;
};

struct ScanResults {
  // [batch, heads, key size, value size]
  Value* state;
  // [batch, heads, sequence, value size]
  Value* rows;
};

// Works within chunks of tokens as attention does, and then carries the state across the chunks.
class ChunkedScan {
 public:
  // `length` is the shape [sequence]. Layers that all scans share are written with `shared`.
  ChunkedScan(Value* length, Ops shared);

  ScanResults Scan(const ScanOperands& x, Value* past, Ops& ops) const;

 private:
  // The lower triangle of ones, with and without its diagonal.
  struct Triangles {
    static Triangles OfSize(Value* size, Ops ops);
    // For a row of log decays, the factor by which each token's write has decayed at each later
    // one.
    Value* Decays(Value* log_decays, Ops& ops) const;

    Value* lower;
    Value* strictly_lower;
  };

  // [batch, heads, sequence, width] becomes [batch x heads, chunks, tokens of a chunk, width].
  Value* InChunks(Value* x, int64_t width, Ops& ops) const;

  Value* length_;
  // The shape [chunks, tokens of a chunk].
  Value* chunking_;
  Value* padding_;
  Triangles within_;
  Triangles across_;
};

}  // namespace npuc::openvino
