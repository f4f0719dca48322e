// OpenVINO's IR, as a graph of npuc's: a layer is a node of the domain "openvino", whose attributes
// are strings. A Parameter is an input, a Const an initializer, and a Result or an Assign an
// output.
#pragma once

#include <map>

#include "ir/graph.h"

namespace npuc::openvino {

inline constexpr std::string_view kDomain = "openvino";

// OpenVINO GenAI opens these very names.
inline constexpr std::string_view kXmlFile = "openvino_model.xml";
inline constexpr std::string_view kBinFile = "openvino_model.bin";
inline constexpr std::string_view kBeamsName = "beam_idx";

// The attribute of an output port that holds npuc's name for the value. OpenVINO ignores it.
inline constexpr const char* kValueKey = "value";

// A tokenizer's IR may hold strings and their operators, and a model's may not.
enum class Dialect : uint8_t { kModel, kTokenizer };

// An IR's `rt_info`. A key such as "nncf/weight_compression/group_size" names nested elements.
using RuntimeInfo = std::map<std::string, std::string>;

// An operator that npuc writes.
struct Operator {
  // The opset of the operators of the OpenVINO Tokenizers extension.
  static constexpr int kExtension = 0;

  std::string_view type;
  int opset;
  // 0 stands for any number but 0.
  int inputs;
  // The ONNX operator that takes the same inputs and means the same with no attributes, if any.
  std::string_view in_onnx = {};
  // The attributes that have one value in every layer, as "key=value key=value".
  std::string_view fixed = {};
  // The other attributes' names. If `fixed` has one of them too, that is its default.
  std::string_view varying = {};
  // 0 stands for any number but 0.
  int outputs = 1;

  // The layer's `version`, such as "opset8".
  std::string version() const;
  std::map<std::string, std::string> FixedAttributes() const;
};

// Each is null if there is no such operator.
const Operator* FindOperator(std::string_view type, Dialect dialect = Dialect::kModel);
const Operator* OperatorForOnnx(std::string_view onnx_type);

// The name in `element_type`, such as "f16", and in a port's `precision`, such as "FP16".
struct ElementType {
  DType dtype;
  std::string_view name;
  std::string_view precision;
};
const ElementType* FindElementType(DType dtype, Dialect dialect = Dialect::kModel);
const ElementType* FindElementType(std::string_view name, Dialect dialect = Dialect::kModel);

// The ids of a model's states, from which the NPU plugin takes their names and kinds. Each kind is
// numbered from 0, and keys come before their values.
class StateIds {
 public:
  std::string Take(StateKind kind);
  // Fails unless `id` is the next of some kind. The port's layer is its number.
  StatusOr<Port> Accept(std::string_view id);
  bool has_whole_caches() const { return counts_[0] > 0 && counts_[0] == counts_[1]; }

 private:
  std::string Peek(StateKind kind) const;

  std::array<int, static_cast<int>(StateKind::kOther)> counts_ = {};
};

// A Loop over the tokens of a step. Its operands are the count, `true`, the operands that are
// sliced into tokens on kTokenAxis, and kCarried values that each round passes to the next. Its
// body takes the round's number in place of the first two, and gives `true` and the carried values.
// The Loop gives those of the last round.
struct LoopForm {
  static constexpr int kFirstSliced = 2;
  static constexpr int kTokenAxis = 2;
  static constexpr int kCarried = 2;
};

// The Select that masks an attention's scores. Null unless the layer is attention, or the Softmax
// of an attention that is spelled out.
const Node* MaskOf(const Node& layer);
// For such a Softmax, the Add of the scores and the mask, which may lie before a column of sinks.
const Node* MaskedScoresOf(const Node& layer);

// The producer of `value` if it is a layer of that type, or else null. `value` may be null.
const Node* ProducerIf(const Value* value, std::string_view type);

}  // namespace npuc::openvino
