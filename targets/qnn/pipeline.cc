#include "targets/qnn/pipeline.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>

#include "ir/analysis/facts.h"
#include "ir/extract.h"
#include "ir/pairs.h"
#include "partitioner/accounting.h"
#include "partitioner/balance.h"
#include "support/text.h"
#include "targets/qnn/layout.h"
#include "targets/qnn/tiles.h"

namespace npuc::qnn {
namespace {

// One of the NPU's processes holds about 3.5 GB, and context and iterator may each have a copy.
constexpr int64_t kLargestPart = 1'000'000'000;

using NodeSet = absl::flat_hash_set<const Node*>;

bool ReadsFrom(const Node& node, const NodeSet& producers) {
  bool reads = false;
  node.ForEachOperand(
      [&](const Value& operand) { reads |= producers.contains(operand.producer()); });
  return reads;
}

// The nodes that depend on the graph's inputs, and of those the nodes from the first norm or matmul
// on.
std::pair<NodeSet, NodeSet> FindVaryingAndDeep(const Graph& graph) {
  NodeSet varying;
  NodeSet deep;
  for (const Node* node : graph.nodes()) {
    bool varies = ReadsFrom(*node, varying);
    bool reads_state = false;
    node->ForEachOperand([&](const Value& operand) {
      reads_state |= operand.name().starts_with(kCopyPrefix);
      if (operand.kind() != Value::Kind::kInput || operand.graph() != &graph) return;
      varies = true;
      reads_state |= operand.port.role == Port::kState && operand.port.kind <= StateKind::kValues;
    });
    if (!varies) continue;
    varying.insert(node);
    if (reads_state || ReadsFrom(*node, deep) || IsHalfOfPair(*node) || NormsIn(node->op()) > 0 ||
        MatMulWeightCount(*node) > 0)
      deep.insert(node);
  }
  return {std::move(varying), std::move(deep)};
}

// The head's own nodes, and the final norm with its casts. The logits always come from the head.
NodeSet FindHead(const Graph& graph, const Layers& layers) {
  NodeSet head;
  const std::vector<Node*> nodes = graph.nodes();
  for (const Node* node : std::views::reverse(nodes)) {
    const auto is_in_head = [&](const Use& use) { return head.contains(use.node); };
    const bool leads_to_head = (NormsIn(node->op()) > 0 || IsCast(*node)) &&
                               std::ranges::all_of(node->output()->uses(), is_in_head);
    const bool gives_logits = node == graph.outputs()[0]->producer();
    if (layers.IsHead(node->origin.layer) || leads_to_head || gives_logits) head.insert(node);
  }
  return head;
}

// The graph's facts in a first step of `length` tokens.
std::unique_ptr<Facts> FactsFor(const Model& model, int64_t length) {
  const Graph& graph = *model.graph;
  const auto input_type = [length](const Value& input) {
    return input.port.role == Port::kTokens ? input.type.WithDim(1, length) : input.type;
  };
  auto facts = std::make_unique<Facts>(model, Facts::Options{.input_type = input_type});
  const std::vector<State> states = StatesOf(graph);
  const State& cache = *std::ranges::find_if(states, &State::is_cache);
  const auto capacity = static_cast<double>(cache.past->type.dim(2).size());
  facts->Assume(*InputNamed(graph, kLastName),
                {DType::kInt32, {1, 1}, {static_cast<double>(length - 1)}});
  facts->Assume(*InputNamed(graph, kMaxLengthName), {DType::kInt32, {1}, {capacity}});
  return facts;
}

// The sizes that two lengths agree on, with a symbol for each size that is the length.
Type Generalized(const Type& one, const Type& two) {
  Type type = one;
  for (int axis = 0; axis < one.rank(); ++axis) {
    if (one.dim(axis) == two.dim(axis)) continue;
    const bool is_length = one.dim(axis) == Dim(1) && two.dim(axis) == Dim(2);
    type = type.WithDim(axis, is_length ? Dim::Symbol("sequence_length") : Dim());
  }
  return type;
}

}  // namespace

void DropUnitFactors(Graph& graph) {
  const auto is_unit = [](const Value* value) {
    return value && value->name().ends_with(kUnitSuffix);
  };
  const auto reads_unit = [&](const Node* node) {
    return std::ranges::any_of(node->inputs(), is_unit);
  };
  if (std::ranges::none_of(graph.nodes(), reads_unit)) return;
  for (const Node* node : graph.nodes()) {
    if (node->IsAnyOf({"Mul", "MatMul"}) && reads_unit(node) && !is_unit(node->output()))
      Graph::Forward(*node->output(), *node->input(is_unit(node->input(0)) ? 1 : 0));
  }
  graph.EraseUnread(graph.nodes());
  graph.RemoveUnusedConstants();
  std::vector<Value*> inputs = graph.inputs();
  std::erase_if(inputs, [](const Value* input) { return input->uses().empty(); });
  graph.SetInputs(std::move(inputs));
}

StatusOr<Pipeline> Pipeline::Cut(const Model& model, const DeviceSupport& htp,
                                 std::optional<int64_t> parts) {
  const Graph& graph = *model.graph;
  const auto [varying, deep] = FindVaryingAndDeep(graph);
  const NodeSet head = FindHead(graph, htp.layers());
  Ints weights(htp.layers().repeated);
  WeightCounter counter;
  for (const Node* node : graph.nodes()) {
    if (deep.contains(node) && !head.contains(node))
      weights[node->origin.layer] += static_cast<int64_t>(counter.CountReadBy(*node));
  }
  if (parts > std::ssize(weights))
    return BadInput("--parts ", *parts, " is more than the model's ",
                    Plural(weights.size(), "layer"));

  Pipeline pipeline(model, htp);
  pipeline.parts_ = static_cast<int>(parts.value_or(FewestParts(weights, kLargestPart)));
  const std::vector<size_t> borders = BalancedBorders(weights, pipeline.parts_);
  for (const Node* node : graph.nodes()) {
    if (!varying.contains(node)) continue;
    const auto by_layer =
        std::ranges::upper_bound(borders, static_cast<size_t>(node->origin.layer)) -
        borders.begin();
    int piece = head.contains(node)   ? pipeline.parts_ + 1
                : deep.contains(node) ? static_cast<int>(by_layer)
                                      : 0;
    node->ForEachOperand([&](const Value& operand) {
      if (const auto before = pipeline.piece_of_.find(operand.producer());
          before != pipeline.piece_of_.end())
        piece = std::max(piece, before->second);
    });
    pipeline.piece_of_[node] = piece;
  }
  return pipeline;
}

Model Pipeline::Embeddings() const { return Piece(0, std::nullopt); }
Model Pipeline::Head() const { return Piece(parts_ + 1, std::nullopt); }
Model Pipeline::Layers(int part, int64_t length) const {
  Model layers = Piece(part + 1, length);
  if (length > 1) return layers;
  DropUnitFactors(*layers.graph);
  TileProducts(layers);
  return layers;
}

int Pipeline::PartOf(const Node& node) const {
  const auto piece = piece_of_.find(&node);
  return piece == piece_of_.end() || piece->second > parts_ ? -1 : piece->second - 1;
}

Refusal Pipeline::WhyOnCpu(const Node& node) const {
  if (PartOf(node) >= 0) return htp_->Refuse(node);
  return piece_of_.at(&node) == 0 ? "it looks up tokens, counts their positions, or copies a state"
                                  : "it is the head, which the pipeline runs on the CPU";
}

Model Pipeline::Piece(int piece, std::optional<int64_t> length) const {
  const Graph& graph = *model_->graph;
  const auto is_inside = [&](const Node* node) {
    return Varies(*node) && piece_of_.at(node) == piece;
  };
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
  absl::flat_hash_set<const Value*> seen;
  // The runtime feeds the lengths only if the pipeline takes both.
  for (const std::string_view name : {std::string_view(kTokensName), kLastName, kMaxLengthName}) {
    if (piece == 0) seen.insert(inputs.emplace_back(InputNamed(graph, name)));
  }
  absl::flat_hash_map<std::string, const Value*> originals;
  for (const Node* node : graph.nodes()) {
    if (!is_inside(node)) continue;
    node->ForEachOperand([&](Value& operand) {
      const Node* giver = operand.producer();
      const bool is_fed =
          giver ? Varies(*giver) && !is_inside(giver) : operand.kind() == Value::Kind::kInput;
      if (is_fed && operand.graph() == &graph && seen.insert(&operand).second)
        inputs.push_back(&operand);
    });
    for (Value* result : node->outputs()) {
      if (!result) continue;
      originals[result->name()] = result;
      const auto leaves = [&](const Use& use) { return !is_inside(use.node->AncestorIn(graph)); };
      if (std::ranges::any_of(result->uses(), leaves)) outputs.push_back(result);
    }
  }
  for (const Value* input : inputs) originals[input->name()] = input;

  Model part = Extract(*model_, inputs, outputs);
  const std::unique_ptr<Facts> facts = FactsFor(*model_, length.value_or(1));
  const std::unique_ptr<Facts> longer = length ? nullptr : FactsFor(*model_, 2);
  const auto retype = [&](Value* value) {
    const auto found = value ? originals.find(value->name()) : originals.end();
    if (found == originals.end()) return;
    const Value& original = *found->second;
    const Type type = longer ? Generalized(facts->TypeOf(original), longer->TypeOf(original))
                             : facts->TypeOf(original);
    // Inference does not know that attention updates its cache in place.
    const bool is_cache =
        original.index() > 0 && original.producer() && AppendsToCache(*original.producer());
    value->type = is_cache || original.IsGraphOutput() ? type.FilledFrom(original.type)
                                                       : type.FilledFrom({original.type.dtype});
  };
  std::ranges::for_each(part.graph->inputs(), retype);
  for (const Node* node : part.graph->nodes()) std::ranges::for_each(node->outputs(), retype);
  return part;
}

}  // namespace npuc::qnn
