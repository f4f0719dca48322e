#include "ir/verifier.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "ir/op_info.h"

namespace npuc {
namespace {

class Verifier {
 public:
  explicit Verifier(const Model& model) : model_(model) {}

  Status Run() {
    ABSL_RETURN_IF_ERROR(VerifyGraph(*model_.graph));
    for (const auto& [value, reads] : reads_) {
      if (reads != value->uses().size()) {
        return Bug("'", value->name(), "' is read ", reads, " times but lists ",
                   value->uses().size(), " uses");
      }
    }
    return OkStatus();
  }

 private:
  Status VerifyGraph(const Graph& graph) {
    absl::flat_hash_map<std::string_view, const Value*> scope;
    const auto define = [&](const Value& value) {
      visible_.insert(&value);
      reads_.try_emplace(&value, 0);
      const auto [entry, fresh] = scope.try_emplace(value.name(), &value);
      return entry->second == &value ? OkStatus() : Bug("'", value.name(), "' is defined twice");
    };

    for (const Value* input : graph.inputs()) ABSL_RETURN_IF_ERROR(define(*input));
    for (const Value* value : graph.initializers()) {
      ABSL_RETURN_IF_ERROR(define(*value));
      if (value->kind() == Value::Kind::kConstant && value->type != value->initializer()->type()) {
        return Bug("constant '", value->name(), "' does not have the type of its data");
      }
    }
    for (const Node* node : graph.nodes()) {
      ABSL_RETURN_IF_ERROR(Within(VerifyNode(*node), Describe(*node)));
      for (const Value* output : node->outputs()) {
        if (output) ABSL_RETURN_IF_ERROR(define(*output));
      }
    }
    ABSL_RETURN_IF_ERROR(Within(VerifyInputs(*graph.return_node()), "the graph's outputs"));
    for (const auto& [name, value] : scope) visible_.erase(value);
    return OkStatus();
  }

  Status VerifyNode(const Node& node) {
    if (!node.IsBefore(*node.next())) return Bug("its order label is not below the next node's");
    if (model_.opset(node.domain) == 0) return Bug("domain '", node.domain, "' is not imported");
    ABSL_RETURN_IF_ERROR(VerifyInputs(node));
    for (const auto& body : node.bodies()) ABSL_RETURN_IF_ERROR(VerifyGraph(*body));
    return OkStatus();
  }

  Status VerifyInputs(const Node& node) {
    for (const Value* input : node.inputs()) {
      if (!input) continue;
      if (!visible_.contains(input) && input->kind() != Value::Kind::kOpaque) {
        return Bug("'", input->name(), "' is read where it is not defined");
      }
      ++reads_[input];
    }
    return OkStatus();
  }

  const Model& model_;
  absl::flat_hash_set<const Value*> visible_;
  absl::flat_hash_map<const Value*, size_t> reads_;
};

Status VerifyDecoderNode(const Node& node) {
  if (IsTargetOp(node.op())) return Bug("it is a target's operator");
  const OpInfo* info = FindOp(node.op());
  if (!info || !info->infer) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::vector<Type> types, info->infer(node));
  for (int slot = 0; slot < std::ssize(types); ++slot) {
    const DType expected = types[slot].dtype;
    const DType actual = node.output(slot) ? node.output(slot)->type.dtype : DType::kUnknown;
    if (actual != expected && actual != DType::kUnknown && expected != DType::kUnknown) {
      return Bug("its output ", slot, " is ", Name(actual), ", but it gives ", Name(expected));
    }
  }
  return OkStatus();
}

}  // namespace

Status Verify(const Model& model) { return Verifier(model).Run(); }

Status VerifyDecoderGraph(const Model& model) {
  Status status;
  ForEachNodeDeep(*model.graph, [&](const Node& node) {
    const Status own = status.ok() ? VerifyDecoderNode(node) : OkStatus();
    if (!own.ok()) status = Within(own, Describe(node));
  });
  return status;
}

}  // namespace npuc
