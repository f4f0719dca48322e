// GQA(q, k, v, cos, sin)        ->  GQA(Rotary(q, position_ids), Rotary(k, position_ids), v)
// Rotary(x, f(mask), If(...))   ->  Rotary(x, position_ids, constant tables)
// Gather(table, f(mask))        ->  Gather(table, position_ids)
#include "passes/lower/expose_positions.h"

#include <algorithm>
#include <ranges>

#include "passes/lower/canonical_form.h"
#include "passes/lower/stepper.h"
#include "passes/utils/rotary_rows.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

using op::Gqa;

Stepper StepperFor(const Model& model) {
  return {model, PortOf(*model.graph, Port::kTokens), Gqa(*AttentionsOf(*model.graph)[0])};
}

// Constant tables for the first `length` positions, each made once.
class PinnedTables {
 public:
  PinnedTables(Model& model, int64_t length)
      : graph_(*model.graph), stepper_(StepperFor(model)), length_(length) {}

  const Stepper& stepper() const { return stepper_; }

  StatusOr<std::array<Value*, 2>> For(const Node& node) {
    const RotaryOperands operands = *RotaryOperands::Of(node);
    if (const auto found = made_.find(operands); found != made_.end()) return found->second;
    ABSL_ASSIGN_OR_RETURN(const RotaryChoice first, stepper_.ChoiceAt(operands, 0));
    ABSL_ASSIGN_OR_RETURN(const RotaryChoice last, stepper_.ChoiceAt(operands, length_ - 1));
    if (length_ > 1 && stepper_.ChoiceAt(operands, 1).value_or(RotaryChoice()) != first)
      return BadInput("its position ids do not count the tokens");
    const int cos_slot = As<Gqa>(&node) ? Gqa::kCos : 2;
    std::array tables = {node.input(cos_slot), node.input(cos_slot + 1)};
    for (size_t which = 0; which < tables.size(); ++which) {
      if (last.tables[which] == tables[which] && last.offset == 0) continue;
      ABSL_ASSIGN_OR_RETURN(const Tensor rows, last.RowsFor(which, 0, length_));
      tables[which] = graph_.AddConstant(graph_.UniqueValueName(tables[which]->name() + ".pinned"),
                                         CastFinite(rows, node.input(0)->type.dtype));
    }
    return made_[operands] = tables;
  }

 private:
  Graph& graph_;
  Stepper stepper_;
  int64_t length_;
  std::map<RotaryOperands, std::array<Value*, 2>> made_;
};

Value* PositionsOf(Graph& graph) {
  const Type& sequence = SequenceInputOf(graph)->type;
  Value* given = PortOf(graph, Port::kPositions);
  if (given && given->type.dtype == DType::kInt64 && given->type.rank() == 2) return given;
  if (given) {
    graph.Rename(*given, graph.UniqueValueName(kPositionsName));
    given->port = {};
  }
  return AddInput(graph, {Port::kPositions},
                  {DType::kInt64, Shape{sequence.dim(0), sequence.dim(1)}});
}

// Gives the node constant tables, and makes it read `positions` if it reads any ids.
Status Pin(Node& node, PinnedTables& pinned, Value* positions) {
  ABSL_ASSIGN_OR_RETURN(const auto tables, pinned.For(node));
  const bool is_attention = As<Gqa>(&node).has_value();
  const int ids_slot = is_attention ? Gqa::kPositionIds : 1;
  if (node.input(ids_slot)) node.SetInput(ids_slot, positions);
  for (const int which : {0, 1})
    node.SetInput((is_attention ? Gqa::kCos : 2) + which, tables[which]);
  return OkStatus();
}

// States the sizes that RotaryEmbedding lets a graph leave out.
Status CompleteRotation(Node& node) {
  const op::Rotary rotary(node);
  if (node.attributes.Float("scale", 1) != 1 || node.attributes.Int("is_packed_batching") != 0)
    return BadInput("its rotation is scaled or packed");
  const Type& x = rotary.x()->type;
  const int64_t rotated = 2 * rotary.cos()->type.dim(1).size();
  if (x.rank() != 3 || !x.dim(2).is_static() || rotated <= 0)
    return BadInput("its input is not [batch, sequence, width]");
  if (rotary.rotary_dim() != 0 && rotary.rotary_dim() != rotated)
    return BadInput("its rotary_embedding_dim is not twice the width of its tables");
  const int64_t heads = rotary.num_heads() > 0 ? rotary.num_heads() : x.dim(2).size() / rotated;
  if (heads == 0 || x.dim(2).size() % heads != 0)
    return BadInput("its number of heads is not known");
  node.attributes = {{"interleaved", rotary.interleaved() != 0 ? 1 : 0},
                     {"num_heads", heads},
                     {"rotary_embedding_dim", rotated}};
  return OkStatus();
}

// By the rows, their tables, their pairing and their heads. Layers that share keys rotate them
// once.
using Rotations =
    std::map<std::tuple<const Value*, const Value*, const Value*, int64_t, int64_t>, Value*>;

Status TakeRotationOut(Node& node, Value* positions, Rotations& done, const PassContext& context) {
  const Gqa gqa(node);
  if (gqa.is_packed() || !gqa.has_agreed_meaning())
    return BadInput("its heads, or the meaning of its attributes, are not known");
  const GraphBuilder builder(context.model(), &node, node.name,
                             {node.origin.layer, context.pass_name(), node.origin.source_nodes});
  for (const int slot : {Gqa::kQuery, Gqa::kKey}) {
    const bool is_query = slot == Gqa::kQuery;
    const int64_t heads = is_query ? gqa.num_heads() : gqa.kv_num_heads();
    Value*& rotated = done[{node.input(slot), node.input(Gqa::kCos), node.input(Gqa::kSin),
                            node.attributes.Int("rotary_interleaved"), heads}];
    if (!rotated)
      rotated =
          builder.Within(is_query ? "q" : "k")
              .Add(op::Rotary::kInfo.name,
                   {node.input(slot), positions, node.input(Gqa::kCos), node.input(Gqa::kSin)},
                   {{"interleaved", node.attributes.Int("rotary_interleaved")},
                    {"num_heads", heads},
                    {"rotary_embedding_dim", gqa.rotary_dim()}});
    ABSL_RETURN_IF_ERROR(CompleteRotation(*rotated->producer()));
    node.SetInput(slot, rotated);
  }
  return OkStatus();
}

void ForgetRotation(Node& attention) {
  for (const char* name : {"do_rotary", "rotary_interleaved", "rotary_embedding_dim"})
    attention.attributes.Remove(name);
  for (const int slot : {Gqa::kCos, Gqa::kSin, Gqa::kPositionIds}) {
    if (attention.input(slot)) attention.SetInput(slot, nullptr);
  }
  auto count = static_cast<int>(attention.inputs().size());
  while (!attention.input(count - 1)) --count;
  attention.ResizeInputs(count);
}

bool LooksUpComputedPositions(const Node& node, const Stepper& stepper) {
  return node.IsAnyOf({"Gather"}) && node.attributes.Int("axis") == 0 &&
         node.input(0)->constant() && IsActivationType(node.input(0)->type.dtype) &&
         node.input(1)->producer() && node.input(1)->type.rank() > 0 &&
         stepper.IsPosition(*node.input(1));
}

Status ExposePositions(PassContext& context) {
  Graph& graph = context.graph();
  ABSL_RETURN_IF_ERROR(RequireDecoder(graph, context.contract().takes_embeddings));
  context.changes().pins_rope = true;
  const int64_t length = context.contract().max_seq_len;
  const int64_t before_switch = PositionsBeforeSwitch(context.model(), length);
  Value* positions = PositionsOf(graph);
  PinnedTables pinned(context.model(), length);
  Rotations rotations;
  for (Node* node : graph.nodes()) {
    const std::vector<Value*> before = node->inputs();
    if (RotaryOperands::Of(*node)) {
      ABSL_RETURN_IF_ERROR(UnsupportedAt(*node, Pin(*node, pinned, positions)));
      ABSL_RETURN_IF_ERROR(
          UnsupportedAt(*node, As<Gqa>(node) ? TakeRotationOut(*node, positions, rotations, context)
                                             : CompleteRotation(*node)));
    } else if (LooksUpComputedPositions(*node, pinned.stepper())) {
      node->SetInput(1, positions);
    }
    if (node->inputs() != before) context.Count();
    if (As<Gqa>(node)) ForgetRotation(*node);
  }
  graph.EraseUnread(graph.nodes());
  ShortenRotaryTables(graph, length);
  if (before_switch < length) {
    context.Warn(
        StrCat("the bundle has LongRoPE's long factors at every position, since it takes "
               "more than ",
               before_switch,
               " tokens; up to that length the source has its "
               "short factors, which --max-seq-len ",
               before_switch, " keeps"));
  }
  return OkStatus();
}

const Registered kPass({"expose_positions",
                        "Makes each rotation a node that reads position_ids and constant tables",
                        {{"", ExposePositions}},
                        Stage::kFixed});

}  // namespace

int64_t PositionsBeforeSwitch(const Model& model, int64_t length) {
  if (AttentionsOf(*model.graph).empty()) return length;
  const Stepper stepper = StepperFor(model);
  std::set<RotaryOperands> seen;
  for (const Node* node : model.graph->nodes()) {
    const std::optional<RotaryOperands> operands = RotaryOperands::Of(*node);
    if (!operands || !seen.insert(*operands).second) continue;
    const StatusOr<RotaryChoice> first = stepper.ChoiceAt(*operands, 0);
    const auto is_unchanged = [&](int64_t position) {
      return stepper.ChoiceAt(*operands, position) == first;
    };
    if (!first.ok() || is_unchanged(length - 1)) continue;
    const auto positions = std::views::iota(int64_t{0}, length);
    length = *std::ranges::partition_point(positions, is_unchanged);
  }
  return length;
}

std::optional<int64_t> FindRopeSwitch(const Model& model, int64_t length) {
  const int64_t position = PositionsBeforeSwitch(model, length);
  if (position == length) return std::nullopt;
  const Stepper stepper = StepperFor(model);
  const bool tables_end = std::ranges::any_of(model.graph->nodes(), [&](const Node* node) {
    const std::optional<RotaryOperands> operands = RotaryOperands::Of(*node);
    return operands && !stepper.ChoiceAt(*operands, position).ok();
  });
  return tables_end ? std::nullopt : std::optional(position);
}

Status PinRotaryTables(Model& model, int64_t length) {
  Graph& graph = *model.graph;
  ABSL_RETURN_IF_ERROR(RequireDecoder(graph, /*takes_embeddings=*/true));
  Value* positions = PositionsOf(graph);
  PinnedTables pinned(model, length);
  for (Node* node : graph.nodes()) {
    if (RotaryOperands::Of(*node))
      ABSL_RETURN_IF_ERROR(UnsupportedAt(*node, Pin(*node, pinned, positions)));
  }
  graph.EraseUnread(graph.nodes());
  return OkStatus();
}

}  // namespace npuc
