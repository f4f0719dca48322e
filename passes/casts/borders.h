// Each CastAvx that a fusion drafted is a border of a fused operator: an entry or an exit.
#pragma once

#include "ir/ryzenai_ops.h"

namespace npuc {

inline bool IsExit(const Node* node) {
  if (!node || !node->Is(ryzenai::kCastAvx)) return false;
  const Value& raw = *node->input(0);
  return raw.producer() && ryzenai::IsFused(*raw.producer()) && raw.type.dtype == DType::kBfloat16;
}

inline bool IsEntry(const Node* node) {
  return node && node->Is(ryzenai::kCastAvx) && !IsExit(node);
}

inline DType FromType(const Node& cast) { return cast.input(0)->type.dtype; }
inline DType ToType(const Node& cast) { return cast.output()->type.dtype; }

}  // namespace npuc
