// The operators of MIL, Core ML's language, that npuc writes. Operands are a node's inputs, and
// parameters its attributes. Every shape is static.
#pragma once

#include "ir/graph.h"

namespace npuc::mil {

inline constexpr std::string_view kDomain = "com.apple.mil";
inline constexpr int64_t kOpset = 8;

inline constexpr OpName kLinear{kDomain, "linear"};
inline constexpr OpName kReshape{kDomain, "reshape"};
inline constexpr OpName kReadState{kDomain, "read_state"};
inline constexpr OpName kWriteState{kDomain, "write_state"};
inline constexpr OpName kSlice{kDomain, "slice_by_index"};
inline constexpr OpName kSliceUpdate{kDomain, "slice_update"};
// The two operators that expand a compressed weight matrix when the model is loaded.
inline constexpr OpName kLutToDense{kDomain, "constexpr_lut_to_dense"};
inline constexpr OpName kShiftScale{kDomain, "constexpr_blockwise_shift_scale"};

struct Parameter {
  // Bools are integer attributes.
  enum class Kind : uint8_t { kInt, kInts, kBool, kBools, kFloat, kString };

  std::string_view name;
  Kind kind;
};

struct Signature {
  std::string_view type;
  std::vector<std::string_view> operands;
  std::vector<Parameter> parameters;
  StatusOr<std::vector<Type>> (*infer)(const Node&);
  // Whether the operator's only operand is a list.
  bool is_variadic = false;
  // Whether the last operand may be left out.
  bool has_optional = false;
};

// Null for an operator that npuc does not know.
const Signature* FindSignature(std::string_view type);

// Checks the node against its signature.
StatusOr<std::vector<Type>> InferTypes(const Node& node);

inline bool IsConstexpr(const Node& node) { return node.Is(kLutToDense) || node.Is(kShiftScale); }

// Empty if the shape is not static.
inline Ints DimsOf(const Value* value) { return value->type.static_dims().value_or(Ints()); }

inline Type TypeOf(DType dtype, const Ints& dims) {
  return {dtype, Shape(dims.begin(), dims.end())};
}

}  // namespace npuc::mil
