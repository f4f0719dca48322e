// The masks that convolutions and recurrences need for a step of T tokens. They follow from the
// token ids alone, so the pipeline computes them once, on the CPU, beside the embeddings.
#pragma once

#include <map>

#include "passes/core/pass.h"

namespace npuc::qnn {

class WindowMasks {
 public:
  explicit WindowMasks(PassContext& context);

  // [1, 1, T, 1]: 1 for a real token, and 0 for the padding after the real ones.
  Value* Real();
  // [1, kept, kept + T]: picks, from a convolution's old state and its T inputs, the `kept` that
  // end at the last real token.
  Value* History(int64_t kept, DType dtype);

  // The others are [1, 1, T, T], with a 1 in row i and column j where the comment says.
  Value* Lower();          // j <= i
  Value* StrictlyLower();  // j < i
  Value* StrictlyUpper();  // j > i
  Value* Identity();       // j == i
  // i is in the second and j in the first half of one diagonal block of 2 * `half` rows.
  Value* Corners(int64_t half);

 private:
  // Makes each mask once. `condition` gives booleans.
  Value* Mask(std::string_view name, absl::FunctionRef<Value*()> condition,
              DType dtype = DType::kFloat32);
  Value* CountTo(Value* end);
  Value* IsReal();
  Value* Compare(const char* comparison);

  GraphBuilder builder_;
  Value* tokens_;
  Value* length_;
  // 0 to T - 1, as [1, 1, T, 1] and as [T].
  Value* rows_;
  Value* columns_;
  std::map<std::string, Value*, std::less<>> masks_;
};

}  // namespace npuc::qnn
