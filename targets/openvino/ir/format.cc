#include "targets/openvino/ir/format.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "ir/interface.h"

namespace npuc::openvino {
namespace {

constexpr std::string_view kNumpy = "auto_broadcast=numpy";

constexpr Operator kOperators[] = {
    {"Abs", 1, 1, "Abs"},
    {"Add", 1, 2, "Add", kNumpy},
    {"Assign", 6, 1, "", "", "variable_id"},
    {"Broadcast", 3, 2, "", "", "mode"},
    {"Clamp", 1, 1, "", "", "min max"},
    {"Concat", 1, 0, "", "", "axis"},
    {"Convert", 1, 1, "", "", "destination_type"},
    {"Cos", 1, 1, "Cos"},
    {"CumSum", 3, 2, "", "exclusive=false reverse=false"},
    {"Divide", 1, 2, "Div", "auto_broadcast=numpy m_pythondiv=true"},
    {"Erf", 1, 1, "Erf"},
    {"Exp", 1, 1, "Exp"},
    {"Gather", 8, 3, "", "batch_dims=0", "batch_dims"},
    {"Gelu", 7, 1, "", "", "approximation_mode"},
    {"Greater", 1, 2, "Greater", kNumpy},
    {"GreaterEqual", 1, 2, "GreaterOrEqual", kNumpy},
    {"GroupConvolution", 1, 2, "",
     "strides=1 pads_begin=0 pads_end=0 dilations=1 auto_pad=explicit"},
    {"LessEqual", 1, 2, "LessOrEqual", kNumpy},
    {"Log", 1, 1, "Log"},
    {"LogicalAnd", 1, 2, "And", kNumpy},
    {"Loop", 5, 0, "", "", "", 0},
    {"MatMul", 1, 2, "", "transpose_a=false", "transpose_b"},
    {"Maximum", 1, 2, "Max", kNumpy},
    {"Minimum", 1, 2, "Min", kNumpy},
    {"Multiply", 1, 2, "Mul", kNumpy},
    {"MVN", 6, 2, "", "normalize_variance=true eps_mode=INSIDE_SQRT", "eps"},
    {"Negative", 1, 1, "Neg"},
    {"Pad", 12, 3, "", "pad_mode=constant"},
    {"Power", 1, 2, "Pow", kNumpy},
    {"Range", 4, 3, "Range", "output_type=i64"},
    {"ReadValue", 6, 1, "", "variable_type=f32", "variable_id variable_shape"},
    {"ReduceMax", 1, 2, "", "", "keep_dims"},
    {"ReduceMean", 1, 2, "", "", "keep_dims"},
    {"ReduceSum", 1, 2, "", "", "keep_dims"},
    {"Relu", 1, 1, "Relu"},
    {"Reshape", 1, 2, "Reshape", "special_zero=true"},
    // The NPU plugin pads the prompt on the left, so only a mask can say what is causal.
    {"ScaledDotProductAttention", 13, 5, "", "causal=false"},
    {"ScatterElementsUpdate", 12, 4, "", "reduction=none use_init_val=true"},
    {"ScatterUpdate", 3, 4},
    {"Select", 1, 3, "Where", kNumpy},
    {"ShapeOf", 3, 1, "Shape", "output_type=i64"},
    {"Sigmoid", 1, 1, "Sigmoid"},
    {"Sin", 1, 1, "Sin"},
    {"Slice", 8, 5},
    {"Softmax", 8, 1, "", "", "axis"},
    {"SoftPlus", 4, 1, "Softplus"},
    {"Sqrt", 1, 1, "Sqrt"},
    {"Squeeze", 1, 2, "Squeeze"},
    {"Subtract", 1, 2, "Sub", kNumpy},
    {"Swish", 4, 0},
    {"Tanh", 1, 1, "Tanh"},
    {"Tile", 1, 2},
    {"TopK", 11, 2, "", "axis=-1 mode=max sort=value index_element_type=i64 stable=false", "", 2},
    {"Transpose", 1, 2},
    {"Unsqueeze", 1, 2, "Unsqueeze"},
    {"VariadicSplit", 1, 3, "", "", "", 0},
};

constexpr int kExtension = Operator::kExtension;

constexpr Operator kTokenizerOperators[] = {
    {"BPETokenizer", kExtension, 14, "", "byte_fallback=false", "cache_capacity", 3},
    {"BytesToChars", kExtension, 6, "", "", "", 6},
    {"CharsMapNormalization", kExtension, 0, "",
     "add_dummy_prefix=false remove_extra_whitespaces=false escape_whitespaces=false "
     "case_fold=false nmt=false",
     "normalization_form", 4},
    {"CombineSegments", kExtension, 0, "", "", "", 6},
    {"FuzeRagged", kExtension, 4, "", "", "", 2},
    {"NotEqual", 1, 2, "", kNumpy},
    {"RaggedToDense", kExtension, 5, "", "m_pad_max_length=false", "pad_right", 2},
    {"ReduceLogicalAnd", 1, 2, "", "keep_dims=false"},
    {"RegexNormalization", kExtension, 0, "", "global_replace=true", "", 0},
    {"RegexSplit", kExtension, 7, "", "max_splits=-1", "behaviour invert", 6},
    {"SpecialTokensSplit", kExtension, 6, "", "", "", 6},
    {"StringTensorPack", 15, 3},
    {"StringTensorUnpack", 15, 1, "", "", "", 3},
    {"Truncate", kExtension, 6, "", "m_num_inputs=1", "", 3},
    {"UnigramTokenizer", kExtension, 9, "", "byte_fallback=false fuse_unk=true min_score=0",
     "unk_token_id", 3},
    {"UTF8Validate", kExtension, 3, "", "replace_mode=true", "", 3},
    {"VocabDecoder", kExtension, 5, "", "", "", 5},
    {"VocabEncoder", kExtension, 8},
    // A step before it deals with the words that have too many characters.
    {"WordpieceTokenizer", kExtension, 9, "", "max_bytes_per_word=4000", "suffix_indicator", 3},
};

constexpr ElementType kElementTypes[] = {
    {DType::kFloat32, "f32", "FP32"},  {DType::kFloat16, "f16", "FP16"},
    {DType::kInt64, "i64", "I64"},     {DType::kInt32, "i32", "I32"},
    {DType::kInt8, "i8", "I8"},        {DType::kInt4, "i4", "I4"},
    {DType::kBool, "boolean", "BOOL"},
};

constexpr ElementType kTokenizerElementTypes[] = {{DType::kUint8, "u8", "U8"},
                                                  {DType::kString, "string", "STRING"}};

template <typename Row, size_t Count, typename Key>
const Row* FindRow(const Row (&rows)[Count], Key Row::* column, Key key) {
  const Row* found = std::ranges::find(rows, key, column);
  return found == std::end(rows) ? nullptr : found;
}

template <typename Key>
const ElementType* FindElementTypeBy(Key ElementType::* column, Key key, Dialect dialect) {
  const ElementType* found = FindRow(kElementTypes, column, key);
  return found || dialect == Dialect::kModel ? found : FindRow(kTokenizerElementTypes, column, key);
}

}  // namespace

std::string Operator::version() const {
  return opset == kExtension ? "extension" : StrCat("opset", opset);
}

std::map<std::string, std::string> Operator::FixedAttributes() const {
  return absl::StrSplit(fixed, absl::ByAnyChar(" ="), absl::SkipEmpty());
}

const Operator* FindOperator(std::string_view type, Dialect dialect) {
  const Operator* found = FindRow(kOperators, &Operator::type, type);
  if (found || dialect == Dialect::kModel) return found;
  return FindRow(kTokenizerOperators, &Operator::type, type);
}

const Operator* OperatorForOnnx(std::string_view onnx_type) {
  return onnx_type.empty() ? nullptr : FindRow(kOperators, &Operator::in_onnx, onnx_type);
}

const ElementType* FindElementType(DType dtype, Dialect dialect) {
  return FindElementTypeBy(&ElementType::dtype, dtype, dialect);
}

const ElementType* FindElementType(std::string_view name, Dialect dialect) {
  return FindElementTypeBy(&ElementType::name, name, dialect);
}

std::string StateIds::Peek(StateKind kind) const {
  const int index = counts_[static_cast<int>(kind)];
  if (kind <= StateKind::kValues) return PastName(kind, index) + PresentName(kind, index);
  const std::string name = StrCat(kind == StateKind::kConvolution ? "conv." : "ssm.", index);
  return StrCat("cache_params.past.", name, "cache_params.present.", name);
}

std::string StateIds::Take(StateKind kind) {
  std::string id = Peek(kind);
  ++counts_[static_cast<int>(kind)];
  return id;
}

StatusOr<Port> StateIds::Accept(std::string_view id) {
  const StateKind cache = kKeysAndValues[counts_[0] > counts_[1] ? 1 : 0];
  for (const StateKind kind : {cache, StateKind::kConvolution, StateKind::kRecurrent}) {
    if (id == Peek(kind)) return Port{Port::kState, kind, counts_[static_cast<int>(kind)]++};
  }
  const StateKind meant = id.find(".conv.") != id.npos  ? StateKind::kConvolution
                          : id.find(".ssm.") != id.npos ? StateKind::kRecurrent
                                                        : cache;
  return BadInput("its variable_id is not '", Peek(meant),
                  "', from which the NPU plugin names the cache");
}

const Node* MaskedScoresOf(const Node& layer) {
  if (layer.op_type != "Softmax") return nullptr;
  const Node* with_sinks = ProducerIf(layer.input(0), "Concat");
  return ProducerIf((with_sinks ? *with_sinks : layer).input(0), "Add");
}

const Node* MaskOf(const Node& layer) {
  if (layer.op_type == "ScaledDotProductAttention") return ProducerIf(layer.input(3), "Select");
  const Node* sum = MaskedScoresOf(layer);
  return sum ? ProducerIf(sum->input(1), "Select") : nullptr;
}

const Node* ProducerIf(const Value* value, std::string_view type) {
  const Node* node = value ? value->producer() : nullptr;
  return node && node->Is({kDomain, type}) ? node : nullptr;
}

}  // namespace npuc::openvino
