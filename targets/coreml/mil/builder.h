#pragma once

#include "targets/coreml/mil/ops.h"

namespace npuc::mil {

// Writes MIL operators one after the other, with inferred types, and with names that MIL takes as
// identifiers. An operator that does not fit its operands gives a value of no type, and status()
// keeps the first such error, so a formula can be written down whole and checked once.
class Builder {
 public:
  explicit Builder(Node* position) : position_(position) {}

  // Sets the name prefix and the origin of the nodes that are added next.
  void SetPlace(std::string_view prefix, Origin origin);
  const Status& status() const { return status_; }

  Value* Add(std::string_view type, const std::vector<Value*>& operands,
             Attributes parameters = {}) {
    return AddNode(type, operands, std::move(parameters), 1).output();
  }

  Value* Input(std::string_view name, const Ints& dims, DType dtype = DType::kFloat16);
  Value* Constant(std::string_view name, Tensor tensor);
  // A matrix of floats in fp16, or in int8 with a scale for each row.
  Value* Table(const Tensor& table, bool is_int8);
  Value* Scalar(float value);
  Value* Integers(std::string_view name, const Ints& values);

  // These helpers return their input, and add no operator, if the operator would change nothing.
  Value* Reshape(Value* x, const Ints& dims);
  // Of a concatenation of exactly such parts, gives the parts themselves.
  std::vector<Value*> Split(Value* x, const Ints& sizes, int64_t axis);
  Value* Concat(const std::vector<Value*>& parts, int64_t axis);

  // Exchanges the axes 1 and 2 of four.
  Value* SwapMiddleAxes(Value* x);

  Value* AppendAxis(Value* x) { return Add("expand_dims", {x}, {{"axes", Ints{-1}}}); }
  Value* Slice(Value* x, Ints begin, Ints end);
  Value* SliceUpdate(Value* x, Value* update, Value* begin, Value* end);
  Value* Gather(Value* x, Value* indices, int64_t axis);
  Value* MatMul(Value* x, Value* y, bool transposes_y);

 private:
  Node& AddNode(std::string_view type, const std::vector<Value*>& operands, Attributes parameters,
                size_t outputs);
  std::string NewName(std::string_view role);

  Node* position_;
  std::string prefix_ = "step";
  Origin origin_;
  Status status_;
};

}  // namespace npuc::mil
