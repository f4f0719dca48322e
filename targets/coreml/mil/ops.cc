#include "targets/coreml/mil/ops.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <ranges>

#include "ir/analysis/evaluate.h"

namespace npuc::mil {
namespace {

using Types = StatusOr<std::vector<Type>>;
using Kind = Parameter::Kind;

constexpr DType kHalf = DType::kFloat16;
constexpr int kMostAxes = 5;

Status Misfit(const Node& node) {
  const auto type = [](std::string* out, const Value* input) { *out += ToString(input->type); };
  return BadInput(node.op_type, " cannot take ", absl::StrJoin(node.inputs(), ", ", type),
                  node.attributes.begin() == node.attributes.end() ? "" : " with its parameters");
}

Types OneIf(bool fits, const Node& node, const Ints& dims, DType dtype = kHalf) {
  if (!fits) return Misfit(node);
  return std::vector{TypeOf(dtype, dims)};
}

bool AreHalves(std::span<Value* const> values) {
  return std::ranges::all_of(values, [](const Value* value) { return value->type.dtype == kHalf; });
}

bool IsNumber(DType dtype) { return dtype == kHalf || dtype == DType::kInt32; }

int AxisOf(const Node& node) {
  return NormalizedAxis(node.attributes.Int("axis"), node.input(0)->type.rank());
}

std::optional<Ints> Broadcast(std::span<Value* const> values) {
  Ints result;
  for (const Value* value : values) {
    Ints dims = DimsOf(value);
    if (dims.size() > result.size()) std::swap(dims, result);
    for (size_t i = 1; i <= dims.size(); ++i) {
      int64_t& size = result[result.size() - i];
      const int64_t other = dims[dims.size() - i];
      if (size != other && size != 1 && other != 1) return std::nullopt;
      size = std::max(size, other);
    }
  }
  return result;
}

Types Elementwise(const Node& node) {
  const std::optional<Ints> dims = Broadcast(node.inputs());
  return OneIf(dims && AreHalves(node.inputs()), node, dims.value_or(Ints()));
}

// Takes positions as well as activations.
Types Arithmetic(const Node& node) {
  const std::optional<Ints> dims = Broadcast(node.inputs());
  const DType dtype = node.input(0)->type.dtype;
  return OneIf(dims && IsNumber(dtype) && node.input(1)->type.dtype == dtype, node,
               dims.value_or(Ints()), dtype);
}

Types Comparison(const Node& node) {
  const std::optional<Ints> dims = Broadcast(node.inputs());
  return OneIf(dims && node.input(0)->type.dtype == node.input(1)->type.dtype, node,
               dims.value_or(Ints()), DType::kBool);
}

Types Select(const Node& node) {
  const std::optional<Ints> dims = Broadcast(node.inputs());
  return OneIf(dims && node.input(0)->type.dtype == DType::kBool &&
                   AreHalves(std::span(node.inputs()).subspan(1)),
               node, dims.value_or(Ints()));
}

Types Softmax(const Node& node) { return AxisOf(node) < 0 ? Misfit(node) : Elementwise(node); }

Types Reduce(const Node& node) {
  Ints dims = DimsOf(node.input(0));
  for (const int64_t given : *node.attributes.Get<Ints>("axes")) {
    const int axis = NormalizedAxis(given, static_cast<int>(dims.size()));
    if (axis < 0) return Misfit(node);
    dims[axis] = 1;
  }
  return OneIf(AreHalves(node.inputs()) && node.attributes.Int("keep_dims") != 0, node, dims);
}

// One size may be -1.
Types Reshape(const Node& node) {
  const DType dtype = node.input(0)->type.dtype;
  const std::optional<uint64_t> size = Tensor::ByteSize(dtype, DimsOf(node.input(0)));
  Ints dims = *node.attributes.Get<Ints>("shape");
  if (const auto open = std::ranges::find(dims, -1); open != dims.end()) {
    *open = 1;
    *open = static_cast<int64_t>(size.value_or(0) /
                                 std::max<uint64_t>(Tensor::ByteSize(dtype, dims).value_or(1), 1));
  }
  return OneIf(IsNumber(dtype) && Tensor::ByteSize(dtype, dims) == size, node, dims, dtype);
}

// Only from integers to fp16.
Types CastToHalf(const Node& node) {
  return OneIf(
      node.input(0)->type.dtype == DType::kInt32 && node.attributes.String("dtype") == "fp16", node,
      DimsOf(node.input(0)));
}

// Only a new last axis.
Types ExpandDims(const Node& node) {
  Ints dims = DimsOf(node.input(0));
  dims.push_back(1);
  return OneIf(*node.attributes.Get<Ints>("axes") == Ints{-1}, node, dims,
               node.input(0)->type.dtype);
}

Types Transpose(const Node& node) {
  const Ints& order = *node.attributes.Get<Ints>("perm");
  const int rank = node.input(0)->type.rank();
  if (!std::ranges::is_permutation(order, std::views::iota(0, rank))) return Misfit(node);
  Ints dims;
  for (const int64_t axis : order) dims.push_back(DimsOf(node.input(0))[axis]);
  return OneIf(AreHalves(node.inputs()), node, dims);
}

// Whether a slice has a stride of 1 and no mask on each axis.
bool IsPlainSlice(const Node& node) {
  const auto is = [&](const char* name, int64_t value) {
    return *node.attributes.Get<Ints>(name) == Ints(node.input(0)->type.rank(), value);
  };
  return node.input(0)->type.dtype == kHalf && is("stride", 1) && is("begin_mask", 0) &&
         is("end_mask", 0) && is("squeeze_mask", 0);
}

Types Slice(const Node& node) {
  const Ints& begin = *node.attributes.Get<Ints>("begin");
  const Ints& end = *node.attributes.Get<Ints>("end");
  Ints dims = DimsOf(node.input(0));
  if (begin.size() != dims.size() || end.size() != dims.size()) return Misfit(node);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (begin[axis] < 0 || end[axis] > dims[axis]) return Misfit(node);
    dims[axis] = end[axis] - begin[axis];
  }
  return OneIf(IsPlainSlice(node), node, dims);
}

Types SliceUpdate(const Node& node) {
  const int rank = node.input(0)->type.rank();
  const Type corner = TypeOf(DType::kInt32, {rank});
  const Type& update = node.input(1)->type;
  return OneIf(IsPlainSlice(node) && update.dtype == kHalf && update.rank() == rank &&
                   node.input(2)->type == corner && node.input(3)->type == corner,
               node, DimsOf(node.input(0)));
}

Types WriteState(const Node& node) {
  return node.input(0)->type == node.input(1)->type ? Elementwise(node) : Misfit(node);
}

Types Split(const Node& node) {
  const Type& whole = node.input(0)->type;
  const int axis = AxisOf(node);
  int64_t rest = whole.dim(axis).size();
  std::vector<Type> parts;
  for (const int64_t size : *node.attributes.Get<Ints>("split_sizes")) {
    if (size <= 0 || size > rest) return Misfit(node);
    rest -= size;
    parts.push_back(whole.WithDim(axis, size));
  }
  if (axis < 0 || rest != 0 || whole.dtype != kHalf) return Misfit(node);
  return parts;
}

Types Concat(const Node& node) {
  const Type& first = node.input(0)->type;
  const int axis = AxisOf(node);
  if (axis < 0 || node.attributes.Int("interleave") != 0) return Misfit(node);
  Ints dims = DimsOf(node.input(0));
  dims[axis] = 0;
  for (const Value* part : node.inputs()) {
    dims[axis] += part->type.dim(axis).size();
    if (part->type.WithDim(axis, 1) != first.WithDim(axis, 1) || dims[axis] > INT32_MAX)
      return Misfit(node);
  }
  return OneIf(IsNumber(first.dtype), node, dims, first.dtype);
}

Types Gather(const Node& node) {
  const int axis = AxisOf(node);
  if (axis < 0 || node.attributes.Int("batch_dims") != 0) return Misfit(node);
  Ints dims = DimsOf(node.input(0));
  const Ints indices = DimsOf(node.input(1));
  dims.insert(dims.erase(dims.begin() + axis), indices.begin(), indices.end());
  return OneIf(node.input(0)->type.dtype == kHalf && node.input(1)->type.dtype == DType::kInt32,
               node, dims);
}

Types Linear(const Node& node) {
  Ints dims = DimsOf(node.input(0));
  const Ints weight = DimsOf(node.input(1));
  if (dims.empty() || dims.size() > 3 || weight.size() != 2 || dims.back() != weight[1])
    return Misfit(node);
  dims.back() = weight[0];
  return OneIf(AreHalves(node.inputs()) && DimsOf(node.input(2)) == Ints{weight[0]}, node, dims);
}

Types MatMul(const Node& node) {
  Ints x = DimsOf(node.input(0));
  Ints y = DimsOf(node.input(1));
  const bool transposes = node.attributes.Int("transpose_y") != 0;
  if (x.size() < 3 || (y.size() != x.size() && y.size() != 2) ||
      node.attributes.Int("transpose_x") != 0 || (transposes && y.size() != 4))
    return Misfit(node);
  if (transposes) std::swap(y[2], y[3]);
  const bool fits = std::equal(y.begin(), y.end() - 2, x.begin()) && x.back() == y[y.size() - 2];
  x.back() = y.back();
  return OneIf(AreHalves(node.inputs()) && fits, node, x);
}

// The palettes are [groups of rows, 1, entries, 1].
Types LutToDense(const Node& node) {
  const DType index = node.input(0)->type.dtype;
  const Ints dims = DimsOf(node.input(0));
  const Ints lut = DimsOf(node.input(1));
  return OneIf((index == DType::kUint4 || index == DType::kUint6 || index == DType::kUint8) &&
                   node.input(1)->type.dtype == kHalf && dims.size() == 2 && lut.size() == 4 &&
                   lut == Ints{lut[0], 1, 1 << BitWidth(index), 1} && dims[0] % lut[0] == 0,
               node, dims);
}

Types ShiftScale(const Node& node) {
  const DType data = node.input(0)->type.dtype;
  const Ints dims = DimsOf(node.input(0));
  const Ints blocks = DimsOf(node.input(1));
  const bool fits = node.input(2) ? (data == DType::kUint4 || data == DType::kUint8) &&
                                        node.input(2)->type == TypeOf(data, blocks)
                                  : (data == DType::kInt8 || data == kHalf) &&
                                        blocks == Ints{dims.empty() ? 0 : dims[0], 1};
  return OneIf(fits && node.input(1)->type.dtype == kHalf && dims.size() == 2 &&
                   blocks.size() == 2 && dims[0] % blocks[0] == 0 && dims[1] % blocks[1] == 0,
               node, dims);
}

const std::vector<Signature>& Signatures() {
  static const std::vector<Parameter> reduction = {{"axes", Kind::kInts},
                                                   {"keep_dims", Kind::kBool}};
  static const auto slice = [](std::vector<Parameter> parameters) {
    parameters.insert(parameters.end(), {{"stride", Kind::kInts},
                                         {"begin_mask", Kind::kBools},
                                         {"end_mask", Kind::kBools},
                                         {"squeeze_mask", Kind::kBools}});
    return parameters;
  };
  static const std::vector<Signature> signatures = {
      {"abs", {"x"}, {}, Elementwise},
      {"cast", {"x"}, {{"dtype", Kind::kString}}, CastToHalf},
      {"relu", {"x"}, {}, Elementwise},
      {"sqrt", {"x"}, {}, Elementwise},
      {"sigmoid", {"x"}, {}, Elementwise},
      {"silu", {"x"}, {}, Elementwise},
      {"tanh", {"x"}, {}, Elementwise},
      {"gelu", {"x"}, {{"mode", Kind::kString}}, Elementwise},
      {"rsqrt", {"x"}, {{"epsilon", Kind::kFloat}}, Elementwise},
      {"add", {"x", "y"}, {}, Arithmetic},
      {"sub", {"x", "y"}, {}, Arithmetic},
      {"mul", {"x", "y"}, {}, Elementwise},
      {"real_div", {"x", "y"}, {}, Elementwise},
      {"maximum", {"x", "y"}, {}, Arithmetic},
      {"minimum", {"x", "y"}, {}, Arithmetic},
      {"less_equal", {"x", "y"}, {}, Comparison},
      {"select", {"cond", "a", "b"}, {}, Select},
      {"softmax", {"x"}, {{"axis", Kind::kInt}}, Softmax},
      {"reduce_max", {"x"}, reduction, Reduce},
      {"reduce_mean", {"x"}, reduction, Reduce},
      {"reduce_sum", {"x"}, reduction, Reduce},
      {kReshape.type, {"x"}, {{"shape", Kind::kInts}}, Reshape},
      {"expand_dims", {"x"}, {{"axes", Kind::kInts}}, ExpandDims},
      {"transpose", {"x"}, {{"perm", Kind::kInts}}, Transpose},
      {kSlice.type, {"x"}, slice({{"begin", Kind::kInts}, {"end", Kind::kInts}}), Slice},
      {kSliceUpdate.type, {"x", "update", "begin", "end"}, slice({}), SliceUpdate},
      {kReadState.type, {"input"}, {}, Elementwise},
      {kWriteState.type, {"input", "data"}, {}, WriteState},
      {"split", {"x"}, {{"split_sizes", Kind::kInts}, {"axis", Kind::kInt}}, Split},
      {"concat", {"values"}, {{"axis", Kind::kInt}, {"interleave", Kind::kBool}}, Concat, true},
      {"gather",
       {"x", "indices"},
       {{"axis", Kind::kInt}, {"batch_dims", Kind::kInt}, {"validate_indices", Kind::kBool}},
       Gather},
      {kLinear.type, {"x", "weight", "bias"}, {}, Linear},
      {"matmul", {"x", "y"}, {{"transpose_x", Kind::kBool}, {"transpose_y", Kind::kBool}}, MatMul},
      {kLutToDense.type, {"indices", "lut"}, {}, LutToDense},
      {kShiftScale.type, {"data", "scale", "offset"}, {}, ShiftScale, false, /*has_optional=*/true},
  };
  return signatures;
}

bool IsGiven(const Parameter& parameter, const Attributes& attributes) {
  if (parameter.kind == Kind::kInts || parameter.kind == Kind::kBools)
    return attributes.Get<Ints>(parameter.name) != nullptr;
  return attributes.Has(parameter.name);
}

bool IsPossible(const Type& type) {
  const std::optional<Ints> dims = type.static_dims();
  const auto is_size = [](int64_t dim) { return dim > 0 && dim <= INT32_MAX; };
  return dims && type.rank() <= kMostAxes && std::ranges::all_of(*dims, is_size) &&
         Tensor::ByteSize(type.dtype, *dims);
}

}  // namespace

const Signature* FindSignature(std::string_view type) {
  const auto found = std::ranges::find(Signatures(), type, &Signature::type);
  return found == Signatures().end() ? nullptr : &*found;
}

StatusOr<std::vector<Type>> InferTypes(const Node& node) {
  const Signature* signature = FindSignature(node.op_type);
  if (!signature) return BadInput("npuc does not know the operator ", node.op_type);
  const size_t count = node.inputs().size();
  const size_t most = signature->operands.size();
  if (signature->is_variadic ? count == 0
                             : count != most && (!signature->has_optional || count + 1 != most))
    return BadInput(node.op_type, " cannot take ", count, " operands");
  for (const Parameter& parameter : signature->parameters) {
    if (!IsGiven(parameter, node.attributes))
      return BadInput(node.op_type, " lacks its parameter ", parameter.name);
  }
  if (!std::ranges::all_of(node.inputs(), IsPossible, &Value::type)) return Misfit(node);
  ABSL_ASSIGN_OR_RETURN(std::vector<Type> types, signature->infer(node));
  if (!std::ranges::all_of(types, IsPossible)) return Misfit(node);
  return types;
}

}  // namespace npuc::mil
