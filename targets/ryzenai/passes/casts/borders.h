// Each CastAvx that a fusion drafted is a border of a fused operator: an entry or an exit.
#pragma once

#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {

inline bool IsExit(const Node* node) {
  if (!node || !node->Is(kCastAvx)) return false;
  const Value& raw = *node->input(0);
  return raw.producer() && IsFused(*raw.producer()) && raw.type.dtype == DType::kBfloat16;
}

inline bool IsEntry(const Node* node) { return node && node->Is(kCastAvx) && !IsExit(node); }

}  // namespace npuc::ryzenai
