// The constants behind a matrix that a program stores compressed.
#pragma once

#include "ir/graph.h"

namespace npuc::mil {

// A weight is (palettes[data] - offsets) * scales, without the parts that are null.
struct Compressed {
  // `matrix` is a constant, or the result of constexpr operators.
  static Compressed Of(const Value& matrix);

  std::vector<const Value*> constants() const;

  const Value* data = nullptr;
  const Value* palettes = nullptr;
  const Value* scales = nullptr;
  const Value* offsets = nullptr;
};

}  // namespace npuc::mil
