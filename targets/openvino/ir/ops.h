#pragma once

#include "ir/builder.h"
#include "targets/openvino/ir/format.h"

namespace npuc::openvino {

// Writes layers one after the other. Their results have no types, since OpenVINO infers those.
class Ops {
 public:
  explicit Ops(GraphBuilder builder) : builder_(std::move(builder)) {}

  Ops Within(std::string_view name) const { return Ops(builder_.Within(name)); }
  Graph& graph() const { return *builder_.model().graph; }

  Value* Add(std::string_view type, const std::vector<Value*>& inputs, Attributes attributes = {}) {
    return builder_.Add({kDomain, type}, inputs, std::move(attributes));
  }

  // Writes into a new body of `loop`.
  Ops InBodyOf(Node& loop) const;
  // A layer with several results.
  std::vector<Value*> AddWithOutputs(std::string_view type, const std::vector<Value*>& inputs,
                                     size_t outputs, Attributes attributes = {});

  Value* Constant(std::string_view name, Tensor data) {
    return builder_.Constant(name, std::move(data));
  }
  // A constant that takes its name from `original`, so that validation can compare the two.
  Value* ConstantFor(Value& original, Tensor data) const;
  Value* Integer(int64_t value) { return builder_.Integer(value); }
  Value* Integers(const Ints& values) { return builder_.Integers(values); }
  Value* Scalar(float value) { return builder_.Scalar(DType::kFloat32, value); }

  Value* Convert(Value* x, DType dtype);
  Value* Reshape(Value* x, const Ints& target) { return Add("Reshape", {x, Integers(target)}); }
  Value* Transpose(Value* x, const Ints& order) { return Add("Transpose", {x, Integers(order)}); }
  Value* Unsqueeze(Value* x, const Ints& axes) { return Add("Unsqueeze", {x, Integers(axes)}); }
  Value* Concat(const std::vector<Value*>& parts, int64_t axis);
  Value* Gather(Value* data, Value* indices, int64_t axis);
  Value* Broadcast(Value* x, Value* shape, std::string mode = "bidirectional");
  Value* MatMul(Value* a, Value* b, bool transposes_b);
  // The elements from `first` to before `end` on an axis.
  Value* Slice(Value* x, int64_t first, int64_t end, int64_t step = 1, int64_t axis = -1);
  // 1, 2, ... up to the one element of `size`. Intel's compiler refuses Range in some models.
  Value* Count(Value* size);
  Value* ReduceSum(Value* x, int64_t axis, bool keeps_axis);

 private:
  GraphBuilder builder_;
};

}  // namespace npuc::openvino
