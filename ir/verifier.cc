#include "ir/verifier.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace npuc {
namespace {

class Verifier {
 public:
  explicit Verifier(const Model& model) : model_(model) {}

  Status Run() {
    NPUC_TRY(VerifyGraph(*model_.graph));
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

    for (const Value* input : graph.inputs()) NPUC_TRY(define(*input));
    for (const Value* value : graph.initializers()) {
      NPUC_TRY(define(*value));
      if (value->kind() == Value::Kind::kConstant && value->type != value->initializer()->type()) {
        return Bug("constant '", value->name(), "' does not have the type of its data");
      }
    }
    for (const Node* node : graph.nodes()) {
      NPUC_TRY(Within(VerifyNode(*node), Describe(*node)));
      for (const Value* output : node->outputs()) {
        if (output) NPUC_TRY(define(*output));
      }
    }
    NPUC_TRY(Within(VerifyInputs(*graph.return_node()), "the graph's outputs"));
    for (const auto& [name, value] : scope) visible_.erase(value);
    return OkStatus();
  }

  Status VerifyNode(const Node& node) {
    if (!node.IsBefore(*node.next())) return Bug("its order label is not below the next node's");
    if (model_.opset(node.domain) == 0) return Bug("domain '", node.domain, "' is not imported");
    NPUC_TRY(VerifyInputs(node));
    for (const auto& body : node.bodies()) NPUC_TRY(VerifyGraph(*body));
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

}  // namespace

Status Verify(const Model& model) { return Verifier(model).Run(); }

}  // namespace npuc
