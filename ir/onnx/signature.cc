#include "ir/onnx/signature.h"

#include <type_traits>

namespace npuc {
namespace {

// Signatures outlive their graph, so a long attribute must not be copied into one.
constexpr size_t kLongestSignature = 4 * kKiB;

// Each list is preceded by its length, so that no two nodes give the same bytes by accident.
class Signature {
 public:
  template <typename... Parts>
  void AddAll(const Parts&... parts) {
    (Add(parts), ...);
  }

  std::optional<std::string> Finish() && {
    if (!is_complete_ || bytes_.size() > kLongestSignature) return std::nullopt;
    return std::move(bytes_);
  }

 private:
  template <typename Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  void Add(Number number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  template <typename Element>
  void Add(const std::vector<Element>& list) {
    Add(list.size());
    for (const Element& element : list) Add(element);
  }

  template <typename Content>
  void Add(const std::optional<Content>& content) {
    Add(content.has_value());
    if (content) Add(*content);
  }

  void Add(const std::string& text) {
    Add(text.size());
    bytes_ += text;
  }

  // A symbol is stored once, so its address stands for it.
  void Add(const Dim& dim) { AddAll(dim.size(), reinterpret_cast<uintptr_t>(&dim.symbol())); }

  // Of an attribute's tensor, inference sees no data.
  void Add(const Tensor& tensor) { AddAll(tensor.dtype(), tensor.dims()); }

  void Add(const Value* operand) {
    Add(operand != nullptr);
    if (operand) AddAll(operand->type.dtype, operand->type.shape, OperandBytes(*operand));
  }

  void Add(const Attribute& attribute) {
    is_complete_ &= attribute.extras.empty();
    AddAll(attribute.name, attribute.content.index());
    std::visit([this](const auto& content) { this->Add(content); }, attribute.content);
  }

  void Add(const Graph* /*body*/) { is_complete_ = false; }
  void Add(std::monostate /*opaque*/) { is_complete_ = false; }

  std::string bytes_;
  bool is_complete_ = true;
};

}  // namespace

std::optional<std::string> OperandBytes(const Value& value) {
  const std::optional<Tensor> data = value.constant();
  return data && data->element_count() <= kLongestOperandRead ? data->SmallBytes() : std::nullopt;
}

std::optional<std::string> SignatureOf(const Node& node, int64_t opset) {
  if (!node.bodies().empty()) return std::nullopt;
  Signature signature;
  signature.AddAll(opset, node.domain, node.op_type, node.inputs(), node.outputs().size());
  for (const Value* output : node.outputs()) signature.AddAll(output != nullptr);
  for (const Attribute& attribute : node.attributes) signature.AddAll(attribute);
  return std::move(signature).Finish();
}

}  // namespace npuc
