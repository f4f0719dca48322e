#include "targets/coreml/mil/builder.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "support/half.h"
#include "weights/quantize/int8_rows.h"
#include "weights/views/cast.h"

namespace npuc::mil {
namespace {

// These are the defaults, but the Neural Engine's compiler is said to need them spelled out.
Attributes PlainSlice(const Value* x) {
  const Ints none(DimsOf(x).size(), 0);
  return {{"stride", Ints(none.size(), 1)},
          {"begin_mask", none},
          {"end_mask", none},
          {"squeeze_mask", none}};
}

}  // namespace

void Builder::SetPlace(std::string_view prefix, Origin origin) {
  prefix_.clear();
  for (const char letter : prefix) {
    if (absl::ascii_isalpha(letter) || (absl::ascii_isdigit(letter) && !prefix_.empty())) {
      prefix_ += letter;
    } else if (!prefix_.empty() && prefix_.back() != '_') {
      prefix_ += '_';
    }
  }
  if (prefix_.empty()) prefix_ = "step";
  origin_ = std::move(origin);
}

// With its underscore, it is none of MIL's reserved words.
std::string Builder::NewName(std::string_view role) {
  return position_->graph()->UniqueValueName(StrCat(prefix_, "_", role));
}

Node& Builder::AddNode(std::string_view type, const std::vector<Value*>& operands,
                       Attributes parameters, size_t outputs) {
  Node& node = *position_->graph()->Insert(position_, {kDomain, type}, NewName(type), operands);
  node.attributes = std::move(parameters);
  node.origin = origin_;
  StatusOr<std::vector<Type>> types = InferTypes(node);
  status_.Update(types.status());
  for (size_t i = 0; i < outputs; ++i)
    node.AddOutput(i == 0 ? node.name : NewName(type), types.ok() ? (*types)[i] : Type());
  return node;
}

Value* Builder::Input(std::string_view name, const Ints& dims, DType dtype) {
  Graph& graph = *position_->graph();
  return graph.AddInput(graph.UniqueValueName(name), TypeOf(dtype, dims));
}

Value* Builder::Constant(std::string_view name, Tensor tensor) {
  return position_->graph()->AddConstant(NewName(name), std::move(tensor));
}

Value* Builder::Table(const Tensor& table, bool is_int8) {
  if (!is_int8) return Constant("table", CastFinite(table, DType::kFloat16));
  const auto [values, scales] = RoundRowsToInt8(table, DType::kFloat16);
  return Add(kShiftScale.type, {Constant("table", values), Constant("scales", scales)});
}

// Each piece of a long table is looked up with the ids clamped to it, and the last piece that
// starts at or before an id has its row.
Value* Builder::Scalar(float value) {
  if (!(std::abs(value) <= kLargestFp16))
    status_.Update(BadInput("fp16 does not hold its ", value));
  return Constant("scalar", Tensor::FromFloats(DType::kFloat16, {}, {&value, 1}));
}

Value* Builder::Integers(std::string_view name, const Ints& values) {
  std::vector<int32_t> narrow(values.begin(), values.end());
  return Constant(name, Tensor::FromBytes(DType::kInt32, {std::ssize(values)},
                                          std::string(AsText(WritableBytes(narrow)))));
}

Value* Builder::Reshape(Value* x, const Ints& dims) {
  if (x->producer() && x->producer()->Is(kReshape)) x = x->producer()->input(0);
  if (x->type.static_dims() == dims) return x;
  return Add(kReshape.type, {x}, {{"shape", dims}});
}

std::vector<Value*> Builder::Split(Value* x, const Ints& sizes, int64_t axis) {
  const auto size_of = [&](const Value* part) {
    return part->type.dim(static_cast<int>(axis)).size();
  };
  if (sizes == Ints{size_of(x)}) return {x};
  const Node* join = x->producer();
  if (join && join->op_type == "concat" && std::ranges::equal(join->inputs(), sizes, {}, size_of))
    return join->inputs();
  return AddNode("split", {x}, {{"split_sizes", sizes}, {"axis", axis}}, sizes.size()).outputs();
}

Value* Builder::Concat(const std::vector<Value*>& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  return Add("concat", parts, {{"axis", axis}, {"interleave", 0}});
}

Value* Builder::SwapMiddleAxes(Value* x) {
  Ints dims = DimsOf(x);
  if (dims.size() != 4 || (dims[1] > 1 && dims[2] > 1))
    return Add("transpose", {x}, {{"perm", Ints{0, 2, 1, 3}}});
  std::swap(dims[1], dims[2]);
  return Reshape(x, dims);
}

Value* Builder::Slice(Value* x, Ints begin, Ints end) {
  Attributes parameters = PlainSlice(x);
  parameters.Set("begin", std::move(begin));
  parameters.Set("end", std::move(end));
  return Add(kSlice.type, {x}, std::move(parameters));
}

Value* Builder::SliceUpdate(Value* x, Value* update, Value* begin, Value* end) {
  return Add(kSliceUpdate.type, {x, update, begin, end}, PlainSlice(x));
}

Value* Builder::Gather(Value* x, Value* indices, int64_t axis) {
  return Add("gather", {x, indices}, {{"axis", axis}, {"batch_dims", 0}, {"validate_indices", 0}});
}

Value* Builder::MatMul(Value* x, Value* y, bool transposes_y) {
  return Add("matmul", {x, y}, {{"transpose_x", 0}, {"transpose_y", transposes_y ? 1 : 0}});
}

}  // namespace npuc::mil
