// A value that is too wide for the Neural Engine stands as a concat of pieces. Its readers take the
// pieces, and so the concat ends up unread.
#pragma once

#include "targets/coreml/mil/builder.h"

namespace npuc::coreml {

// The widths to cut `width` into. They are equal if a modest count divides it; otherwise the last
// is narrower.
Ints PieceWidths(int64_t width);

// The pieces of `x`, or `x` alone.
std::vector<Value*> PiecesOf(Value* x);

// Applies an elementwise formula to each piece. A narrower operand goes with every piece.
Value* Piecewise(mil::Builder& builder, const std::vector<Value*>& operands,
                 absl::FunctionRef<Value*(const std::vector<Value*>&)> formula);

}  // namespace npuc::coreml
