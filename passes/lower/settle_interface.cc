// Gives a decoder the inputs and outputs of canonical_form.h, and refuses one that needs others.
#include <algorithm>

#include "ir/decoder_forms.h"
#include "ir/infer_types.h"
#include "ir/ops/recurrent.h"
#include "passes/lower/canonical_form.h"
#include "passes/lower/padding.h"
#include "passes/lower/scope.h"
#include "passes/lower/stepper.h"
#include "passes/utils/edits.h"

namespace npuc {
namespace {

using op::Gqa;

// Steps that differ in every size that can vary.
constexpr std::array<Step, 2> kProbes = {kLayoutStep, Step{7, 11, 13}};

class Interface {
 public:
  explicit Interface(PassContext& context)
      : context_(context),
        graph_(context.graph()),
        attentions_(AttentionsOf(graph_)),
        tokens_(SequenceInputOf(graph_)),
        positions_(PortOf(graph_, Port::kPositions)),
        stepper_(context.model(), tokens_, Gqa(*attentions_[0])) {}

  Status Settle(Value& logits) {
    if (!positions_) return UnsupportedModel("it has no input ", kPositionsName);
    ABSL_RETURN_IF_ERROR(CheckAttentions());
    KeepEveryPosition();
    FixReshapes();
    const std::vector<Value*> old_inputs = graph_.inputs();
    const std::vector<Value*> inputs = ReplaceStatesAndLengths(logits);
    for (const Value* input : old_inputs) {
      if (input->uses().empty() || std::ranges::count(inputs, input) > 0) continue;
      return UnsupportedModel(Describe(*input->uses()[0].node), " reads '",
                              input->source.empty() ? input->name() : input->source[0],
                              "', which the runtime does not feed for that");
    }
    graph_.SetInputs(inputs);
    logits.type.shape.reset();
    ABSL_RETURN_IF_ERROR(InferTypes(context_.model()));
    const Type at_probe = FactsAt(context_.model(), {1, 5, 2})->TypeOf(logits);
    if (at_probe.rank() != 3 || at_probe.dim(0) != Dim(1) || at_probe.dim(1) != Dim(5) ||
        !at_probe.dim(2).is_static())
      return UnsupportedModel("5 tokens give logits of ", ToString(at_probe));
    logits.type = {at_probe.dtype, Shape{batch_, length_, at_probe.dim(2)}};
    return context_.contract().pads_prompts ? CheckIgnoresPadding(context_.model()) : OkStatus();
  }

 private:
  Status CheckAttentions() {
    std::set<const Value*> lengths;
    for (const Node* node : attentions_) {
      const Gqa gqa(*node);
      ABSL_RETURN_IF_ERROR(UnsupportedAt(*node, CheckCache(gqa)));
      if (gqa.shares_cache()) sharers_.insert(node);
      if (gqa.head_size() <= 0)
        return UnsupportedModel(Describe(*node), ": its head size is not known");
      if (gqa.input(Gqa::kPastKey)->type.dtype != gqa.x()->type.dtype)
        return UnsupportedModel(Describe(*node), ": its KV cache is quantized");
      const Value* last = gqa.input(Gqa::kKeyLengths);
      if (lengths.insert(last).second && !stepper_.IsPosition(*last))
        return UnsupportedModel(Describe(*node),
                                ": its seqlens_k is not the number of earlier tokens");
    }
    return OkStatus();
  }

  // A runtime that pads the prompt picks the last real token's logits itself.
  void KeepEveryPosition() {
    const std::unique_ptr<Facts> facts = stepper_.At(2, 5);
    const auto has_every_position = [&](const Value& rows) {
      return facts->TypeOf(rows).rank() == 3 && facts->TypeOf(rows).dim(1) == Dim(5);
    };
    for (Node* head : graph_.nodes()) {
      if (!context_.layers().IsHead(head->origin.layer) || MatMulWeightCount(*head) == 0) continue;
      Value* rows = head->input(0);
      while (!has_every_position(*rows) &&
             ProducerOf(rows, {"Cast", "Gather", "Reshape", "Slice", "Squeeze", "Unsqueeze"})) {
        rows = rows->producer()->input(0);
      }
      if (rows == head->input(0) || !has_every_position(*rows)) continue;
      GraphBuilder builder(context_.model(), head, head->name, head->origin);
      head->SetInput(0, builder.Cast(rows, head->input(0)->type.dtype));
      context_.Note("the head gives every position's logits");
      context_.Count();
    }
  }

  void FixReshapes() {
    std::array<std::unique_ptr<Facts>, kProbes.size()> facts;
    for (size_t i = 0; i < facts.size(); ++i)
      facts[i] = FactsAt(context_.model(), FittedTo(graph_, kProbes[i]), stepper_.mask());
    for (Node* node : graph_.nodes()) {
      const auto reshape = As<op::Reshape>(node);
      if (!reshape || reshape->shape()->constant() || !IsActivationType(reshape->y()->type.dtype))
        continue;
      Ints target;
      for (int axis = 0; axis < facts[0]->TypeOf(*reshape->y()).rank(); ++axis) {
        const auto size = [&](int probe, const Value* value) {
          return facts[probe]->TypeOf(*value).dim(axis).size();
        };
        const std::array to = {size(0, reshape->y()), size(1, reshape->y())};
        const bool is_kept = to == std::array{size(0, reshape->x()), size(1, reshape->x())};
        target.push_back(to[0] <= 0 ? -2 : to[0] == to[1] ? to[0] : is_kept ? 0 : -1);
      }
      if (target.empty() || std::ranges::count(target, -1) > 1 || std::ranges::min(target) < -1)
        continue;
      node->SetInput(1, BuilderAfter(*node, context_).Integers(target));
      node->attributes.Remove("allowzero");
      context_.Count();
    }
  }

  // Gives the new inputs.
  std::vector<Value*> ReplaceStatesAndLengths(Value& logits) {
    // The former inputs and outputs make way for the usual names.
    for (const std::vector<Value*>* values : {&graph_.inputs(), &graph_.outputs()}) {
      for (Value* value : *values) {
        if (value != tokens_ && value != positions_)
          graph_.Rename(*value, graph_.UniqueValueName(value->name()));
      }
    }
    graph_.SetOutputs({});
    AddOutput(logits, {Port::kLogits});
    for (Value* input : {tokens_, positions_})
      input->type = input->type.WithDim(0, batch_).WithDim(1, length_);
    const Dim total = Dim::Symbol("total_sequence_length");
    Value* mask = AddInput(graph_, {Port::kMask}, {DType::kInt64, Shape{batch_, total}});
    const CacheLengths lengths = CacheLengths::OfMask(
        {context_.model(), graph_.nodes()[0], "/lengths", {0, context_.pass_name()}}, mask);
    std::vector inputs = {tokens_, mask, positions_};
    for (Node* node : graph_.nodes()) {
      if (const auto slots = op::StateSlots::Of(*node)) ReplaceFixedState(*node, *slots, inputs);
      if (!As<Gqa>(node)) continue;
      ReplaceCache(*node, total, inputs);
      node->SetInput(Gqa::kKeyLengths, lengths.last);
      node->SetInput(Gqa::kTotalLength, lengths.total);
    }
    graph_.EraseUnread(graph_.nodes());
    return inputs;
  }

  void ReplaceCache(Node& attention, Dim total, std::vector<Value*>& inputs) {
    const Gqa gqa(attention);
    const Type cache{
        gqa.x()->type.dtype,
        Shape{batch_, gqa.kv_num_heads(), Dim::Symbol("past_sequence_length"), gqa.head_size()}};
    const bool is_own = !sharers_.contains(&attention);
    if (is_own) ++layer_;
    for (const int half : {0, 1}) {
      const Port port{Port::kState, kKeysAndValues[half], layer_};
      Value*& past = new_pasts_[gqa.input(Gqa::kPastKey + half)];
      if (is_own) past = inputs.emplace_back(AddInput(graph_, port, cache));
      attention.SetInput(Gqa::kPastKey + half, past);
      if (Value* present = PresentOf(attention, half)) present->type = cache.WithDim(2, total);
      if (is_own) AddOutput(*PresentOf(attention, half), port);
    }
  }

  // A recurrence is in the layer of the convolution before it.
  void ReplaceFixedState(Node& node, op::StateSlots slots, std::vector<Value*>& inputs) {
    const bool follows_convolution = inputs.back()->port.kind == StateKind::kConvolution;
    if (slots.kind == StateKind::kConvolution || !follows_convolution) ++layer_;
    const Port port{Port::kState, slots.kind, layer_};
    Type type = node.input(slots.past)->type.WithDim(0, batch_);
    if (const auto convolution = As<op::CausalConv>(&node))
      type.shape = Shape{batch_, convolution->channels(), convolution->taps() - 1};
    node.SetInput(slots.past, inputs.emplace_back(AddInput(graph_, port, type)));
    node.ResizeInputs(slots.real_tokens);
    node.output(1)->type = type;
    AddOutput(*node.output(1), port);
  }

  PassContext& context_;
  Graph& graph_;
  std::vector<Node*> attentions_;
  Value* tokens_;
  Value* positions_;
  Stepper stepper_;
  // The attentions that read another's cache, and the input that replaces each former cache.
  std::set<const Node*> sharers_;
  std::map<const Value*, Value*> new_pasts_;
  // The last layer that was given a state.
  int layer_ = -1;
  const Dim batch_ = Dim::Symbol("batch_size");
  const Dim length_ = Dim::Symbol("sequence_length");
};

// A runtime makes an initializer of each Constant node anyway.
void HoistConstants(Graph& graph) {
  for (const Node* node : graph.nodes()) {
    const std::optional<Tensor> data =
        node->IsAnyOf({"Constant"}) ? node->output()->constant() : std::nullopt;
    if (data)
      ReplaceAndSweep(*node->output(),
                      *graph.AddConstant(graph.UniqueValueName("constant"), *data));
  }
}

Status SettleInterface(PassContext& context) {
  Graph& graph = context.graph();
  if (const Status states = CheckFixedStates(graph, context.contract().refuses_recurrence);
      !states.ok())
    return UnsupportedModel(states.message());
  const StatusOr<Value*> logits = FindLogits(graph);
  if (!logits.ok()) return UnsupportedModel(logits.status().message());
  if (KeepOnly(**logits, graph)) context.Warn("the bundle gives no outputs but logits and caches");
  ABSL_RETURN_IF_ERROR(RequireDecoder(graph, context.contract().takes_embeddings));
  if (!context.layers().has_head) return UnsupportedModel("it has no head that gives logits");
  HoistConstants(graph);
  return Interface(context).Settle(**logits);
}

const Registered kPass({"settle_interface",
                        "Leaves only tokens, positions, a mask and states as inputs",
                        {{"", SettleInterface}},
                        Stage::kFixed});

}  // namespace
}  // namespace npuc
