#include "targets/qnn/integer_form.h"

#include "ir/ops.h"
#include "targets/qnn/htp.h"

namespace npuc::qnn {
namespace {

bool IsMlpActivation(const Node* node) {
  return As<op::Sigmoid>(node) || As<op::Gelu>(node) || As<op::ContribGelu>(node);
}

// A bias is added in floats.
bool IsProjected(const Value& value) {
  const Node* node = value.producer();
  if (As<op::Add>(node) && node->input(1)->constant()) node = node->input(0)->producer();
  return node && IsInt4ForHtp(*node);
}

bool CollectMlp(const Value& value, std::vector<Node*>& nodes) {
  constexpr size_t kLargestMlp = 4;
  Node* node = value.producer();
  if (IsProjected(value) || std::ranges::count(nodes, node) > 0) return true;
  if ((!IsMlpActivation(node) && !As<op::Mul>(node)) || nodes.size() == kLargestMlp) return false;
  nodes.push_back(node);
  return std::ranges::all_of(node->inputs(),
                             [&](const Value* input) { return CollectMlp(*input, nodes); });
}

}  // namespace

bool IsInt4ForHtp(const Node& node) {
  const auto matmul = As<op::MatMulNBits>(&node);
  return matmul && matmul->projection().bits() == 4 && !Htp().Refuse(node);
}

std::vector<Node*> MlpBefore(const Node& matmul) {
  std::vector<Node*> nodes;
  if (!CollectMlp(*matmul.input(0), nodes) || std::ranges::none_of(nodes, IsMlpActivation))
    nodes.clear();
  return nodes;
}

}  // namespace npuc::qnn
