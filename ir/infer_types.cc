#include "ir/infer_types.h"

#include "ir/onnx/schemas.h"
#include "ir/op_info.h"

namespace npuc {
namespace {

// The most specific type that covers both `a` and `b`.
Type Either(const Type& a, const Type& b) {
  Type type{a.dtype == b.dtype ? a.dtype : DType::kUnknown, std::nullopt};
  if (!a.shape || a.rank() != b.rank()) return type;
  type.shape.emplace();
  for (int axis = 0; axis < a.rank(); ++axis) {
    type.shape->push_back(a.dim(axis) == b.dim(axis) ? a.dim(axis) : Dim());
  }
  return type;
}

std::vector<Type> ControlFlowTypes(const Node& node) {
  std::vector<Type> types;
  const auto& first = node.bodies().front()->outputs();
  if (node.Is({"", "If"})) {
    const auto& second = node.bodies().back()->outputs();
    for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
      types.push_back(Either(first[i]->type, second[i]->type));
    }
  } else if (node.Is({"", "Loop"}) || node.Is({"", "Scan"})) {
    // Shapes may change with each round. A Loop's body gives its condition first.
    for (size_t i = node.op_type == "Loop" ? 1 : 0; i < first.size(); ++i) {
      types.push_back({first[i]->type.dtype, std::nullopt});
    }
  }
  return types;
}

Status InferGraph(const Model& model, const Graph& graph);

StatusOr<std::vector<Type>> InferNode(const Model& model, const Node& node) {
  for (const auto& body : node.bodies()) ABSL_RETURN_IF_ERROR(InferGraph(model, *body));
  return InferOutputTypes(model, node);
}

Status Refine(Value& value, const Type& inferred) {
  const Type& declared = value.type;
  if (declared.dtype != DType::kUnknown && inferred.dtype != DType::kUnknown &&
      declared.dtype != inferred.dtype) {
    return BadInput("it gives ", Name(inferred.dtype), ", but '", value.name(), "' is declared as ",
                    Name(declared.dtype));
  }
  value.type =
      value.IsGraphOutput() ? declared.FilledFrom(inferred) : inferred.FilledFrom(declared);
  return OkStatus();
}

Status InferGraph(const Model& model, const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    const StatusOr<std::vector<Type>> types = InferNode(model, *node);
    if (!types.ok()) return Within(types.status(), Describe(*node));
    for (int slot = 0; slot < std::ssize(*types); ++slot) {
      if (Value* output = node->output(slot)) {
        ABSL_RETURN_IF_ERROR(Within(Refine(*output, (*types)[slot]), Describe(*node)));
      }
    }
  }
  return OkStatus();
}

}  // namespace

StatusOr<std::vector<Type>> InferOutputTypes(const Model& model, const Node& node) {
  if (const OpInfo* info = FindOp(node.op()); info && info->infer) return info->infer(node);
  ABSL_ASSIGN_OR_RETURN(auto types, InferStandardTypes(node, model.opset(node.domain)));
  return node.bodies().empty() ? types : ControlFlowTypes(node);
}

Status InferTypes(Model& model) { return InferGraph(model, *model.graph); }

}  // namespace npuc
