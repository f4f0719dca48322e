// Turns the canonical form into a stateful IR, or an encoder graph into a plain one, in place.
// Every activation becomes fp32, and each result keeps its name, by which validation finds it
// again.
#include <ranges>

#include "ir/attribute_defaults.h"
#include "passes/lower/canonical_form.h"
#include "passes/lower/scope.h"
#include "passes/utils/edits.h"
#include "passes/utils/matrices.h"
#include "targets/openvino/passes/attention.h"
#include "targets/openvino/passes/experts.h"
#include "targets/openvino/passes/operators.h"
#include "targets/openvino/passes/passes.h"
#include "targets/openvino/passes/recurrences.h"
#include "targets/openvino/passes/weights.h"
#include "weights/views/cast.h"

namespace npuc::openvino {
namespace {

struct StateLowering {
  explicit StateLowering(PassContext& context)
      : prologue(context), attention(context, prologue), recurrences(prologue) {}

  Prologue prologue;
  AttentionLowering attention;
  RecurrenceLowering recurrences;
};

class Lowering {
 public:
  explicit Lowering(PassContext& context)
      : context_(context), graph_(context.graph()), nodes_(graph_.nodes()), weights_(context) {
    if (context.module().role() == Function::Role::kDecoder) states_.emplace(context);
  }

  Status Run() {
    // The forms of weights span several nodes, which must still be the decoder's.
    std::erase_if(nodes_, [&](Node* node) { return LowerWeights(*node); });
    for (Node* node : nodes_) {
      const Status status = Lower(*node);
      if (!status.ok()) refusals_[node] = status;
    }
    std::vector outputs = {graph_.outputs()[0]};
    if (states_) std::ranges::copy(states_->prologue.states(), std::back_inserter(outputs));
    graph_.SetOutputs(outputs);
    graph_.EraseUnread(graph_.nodes());
    // Of the nodes that are left, the last is to blame: it may be all that reads the others.
    const std::vector<Node*> left = graph_.nodes();
    for (const Node* node : std::views::reverse(left)) {
      if (node->domain == kDomain) continue;
      const auto found = refusals_.find(node);
      return UnsupportedAt(*node, found == refusals_.end()
                                      ? BadInput("more than its first result is read")
                                      : found->second);
    }
    graph_.RemoveUnusedConstants();
    if (states_) graph_.SetInputs(states_->prologue.inputs());
    graph_.inputs()[0]->type.dtype = DType::kInt64;
    return OkStatus();
  }

 private:
  void Replace(Node& node, std::span<Value* const> results) {
    for (size_t slot = 0; slot < results.size(); ++slot) {
      Value& old = *node.outputs()[slot];
      Value& fresh = *results[slot];
      // A cast among floats leaves nothing. Its operand keeps the name, unless that is only a
      // lookup's.
      const bool is_own = fresh.producer() && node.IsBefore(*fresh.producer());
      if (!is_own && !old.IsGraphOutput() && !ProducerIf(&fresh, "Gather")) {
        Graph::ReplaceUses(old, fresh);
        continue;
      }
      fresh.type = IsActivationType(old.type.dtype) ? old.type.As(DType::kFloat32) : old.type;
      Graph::Supersede(old, fresh);
      if (is_own && !node.name.empty()) fresh.producer()->name = node.name;
    }
    context_.Count();
  }

  // Returns whether the node has weights.
  bool LowerWeights(Node& node) {
    Ops ops(BuilderAfter(node, context_));
    if (const auto lookup = weights_.LookupOf(node, ops)) {
      Replace(node,
              std::array{ops.Gather(lookup->table.Widen(ops), Operand(lookup->indices, ops), 0)});
      return true;
    }
    if (!MatrixOf(node)) return false;
    if (const StatusOr<WeightForm> matrix = weights_.MatrixOf(node, ops); matrix.ok()) {
      Replace(node, std::array{ops.MatMul(Operand(node.input(0), ops), matrix->Widen(ops), true)});
    } else {
      refusals_[&node] = matrix.status();
    }
    return true;
  }

  Value* Operand(Value* value, const Ops& ops) {
    const Tensor* data = value ? value->initializer() : nullptr;
    if (!data || !IsActivationType(data->dtype()) || data->dtype() == DType::kFloat32) return value;
    Value*& wide = widened_[value];
    if (!wide) wide = ops.ConstantFor(*value, CastFinite(*data, DType::kFloat32));
    return wide;
  }

  std::vector<Value*> Operands(const Node& node, const Ops& ops) {
    std::vector<Value*> operands = node.inputs();
    for (Value*& operand : operands) operand = Operand(operand, ops);
    return operands;
  }

  Status Lower(Node& node) {
    Ops ops(BuilderAfter(node, context_));
    if (const auto gqa = As<op::Gqa>(&node)) {
      ABSL_RETURN_IF_ERROR(CheckAttention(*gqa, /*takes_sinks=*/true));
      if (const Attribute* unknown = FindUnknownAttribute(node))
        return BadInput("it has the attribute ", unknown->name);
      Replace(node, std::array{states_->attention.Attend(
                        *gqa, Operand(gqa->input(op::Gqa::kHeadSink), ops), ops)});
    } else if (const auto rotary = As<op::Rotary>(&node)) {
      Replace(node, std::array{states_->attention.Rotate(*rotary, ops)});
    } else if (As<op::MoE>(&node) || As<op::QMoE>(&node)) {
      ABSL_ASSIGN_OR_RETURN(Value * mixed, experts_.Mix(node, ops));
      Replace(node, std::array{mixed});
    } else if (const auto convolution = As<op::CausalConv>(&node)) {
      Replace(node,
              std::array{states_->recurrences.Convolve(*convolution, Operands(node, ops), ops)});
    } else if (const auto recurrence = op::Recurrence::Of(node)) {
      Replace(node, std::array{states_->recurrences.Recur(*recurrence, Operands(node, ops), ops)});
    } else {
      ABSL_ASSIGN_OR_RETURN(const std::vector<Value*> results,
                            LowerOperator(node, Operands(node, ops), ops));
      Replace(node, results);
    }
    return OkStatus();
  }

  PassContext& context_;
  Graph& graph_;
  std::vector<Node*> nodes_;
  WeightLowering weights_;
  // Only for a decoder.
  std::optional<StateLowering> states_;
  ExpertLowering experts_;
  std::map<const Value*, Value*> widened_;
  std::map<const Node*, Status> refusals_;
};

Status LowerToIr(PassContext& context) {
  const Graph& graph = context.graph();
  for (Node* node : AttentionsOf(graph)) DropSpelledOutDefaults(*node);
  return Lowering(context).Run();
}

const Registered kPass(
    {std::string(kLowerToIr),
     "For openvino: writes the model as an IR in the NPU plugin's forms, with a decoder's states",
     {{"", LowerToIr}},
     Stage::kFixed});

}  // namespace
}  // namespace npuc::openvino
