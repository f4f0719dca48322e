// Convolutions and recurrences with their states. The NPU plugin pads before the tokens, and in the
// last chunk of a prompt that is between the states' history and the tokens.
#pragma once

#include <map>

#include "ir/ops/recurrent.h"
#include "targets/openvino/passes/chunked_scan.h"
#include "targets/openvino/passes/prologue.h"

namespace npuc::openvino {

class RecurrenceLowering {
 public:
  explicit RecurrenceLowering(Prologue& prologue) : prologue_(prologue) {}

  // `x` holds the node's operands, with every float in fp32. Each gives the node's first result.
  Value* Convolve(const op::CausalConv& convolution, std::span<Value* const> x, Ops& ops);
  Value* Recur(const op::Recurrence& recurrence, std::span<Value* const> x, Ops& ops);

 private:
  // The shape [sequence].
  Value* Length();
  // The mask's last columns, which are this step's: int64 [batch, sequence].
  Value* RealTokens();
  // The same as fp32 [batch, 1, sequence].
  Value* RealFactors();
  // Reorders `kept` inputs of a state and those of the step so that the padding comes first.
  Value* PaddingFirst(int64_t kept);

  Prologue& prologue_;
  Value* length_ = nullptr;
  Value* real_tokens_ = nullptr;
  Value* real_factors_ = nullptr;
  std::map<int64_t, Value*> orders_;
  std::optional<ChunkedScan> scan_;
};

}  // namespace npuc::openvino
