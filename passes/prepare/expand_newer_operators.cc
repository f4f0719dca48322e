// Rewrites the operators that the model builder has for LFM2 and the Qwen3.5 and Qwen3-VL families,
// which the vendors' ONNX Runtimes lack, into npuc's layer operators and standard ones.
#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/decoder_forms.h"
#include "ir/ops.h"
#include "passes/core/pass.h"
#include "passes/utils/edits.h"

namespace npuc {
namespace {

constexpr DType kFloat = DType::kFloat32;

// From this opset on, the ONNX Runtime of some NPUs' stacks has no kernel for LpNormalization.
constexpr int64_t kOpsetWithoutLpKernel = 22;

using Results = std::vector<Value*>;

// Whether each attribute is in `known`, or has the value with which it changes nothing.
bool HasOnly(const Node& node, std::initializer_list<std::string_view> known) {
  return std::ranges::all_of(node.attributes, [&](const Attribute& each) {
    const auto* number = std::get_if<int64_t>(&each.content);
    const int64_t neutral = each.name == "ndim" || each.name == "dilation" ? 1 : 0;
    return std::ranges::count(known, each.name) > 0 || (number && *number == neutral);
  });
}

// Whether the first inputs are there, with these ranks and known types.
bool HasOperands(const Node& node, std::initializer_list<int> ranks) {
  int slot = 0;
  return std::ranges::all_of(ranks, [&](int rank) {
    const Value* operand = node.input(slot++);
    return operand && operand->type.rank() == rank && operand->type.dtype != DType::kUnknown;
  });
}

Value* Silu(GraphBuilder& builder, Value* x) {
  return builder.Add("Mul", {x, builder.Add("Sigmoid", {x})});
}

Results Convolution(const Node& node, GraphBuilder& builder) {
  const std::string_view activation = node.attributes.String("activation", "none");
  if (!HasOnly(node, {"activation"}) || !HasOperands(node, {3, 3}) || !node.input(3) ||
      !node.input(1)->type.static_dims() || node.input(1)->type.dim(2).size() < 2)
    return {};
  const Node& convolution = builder.AddNode(
      op::CausalConv::kInfo.name, {node.input(0), node.input(1), node.input(2), node.input(3)}, {},
      {true, true});
  Value* result = convolution.output();
  return {activation == "none" ? result : Silu(builder, result), convolution.output(1)};
}

Results Gates(const Node& node, GraphBuilder& builder) {
  if (!HasOnly(node, {}) || !HasOperands(node, {3, 1, 1})) return {};
  Value* time = builder.Add("Add", {builder.Cast(node.input(0), kFloat), node.input(1)});
  Value* decay = builder.Add("Mul", {builder.Add("Softplus", {time}), node.input(2)});
  Results results = {builder.Cast(decay, node.input(0)->type.dtype)};
  if (node.input(3)) results.push_back(builder.Add("Sigmoid", {node.input(3)}));
  return results;
}

Results GatedNorm(const Node& node, GraphBuilder& builder) {
  if (!HasOnly(node, {"activation", "epsilon"}) || !HasOperands(node, {3, 1, 3})) return {};
  const int64_t width = node.input(0)->type.dim(2).size();
  const int64_t size = node.input(1)->type.dim(0).size();
  if (width <= 0 || size <= 0 || width % size != 0) return {};
  Value* normed = AddNormOfEachHead(builder, node.input(0), width / size, node.input(1),
                                    node.attributes.Float("epsilon", 1e-5F));
  const bool is_sigmoid = node.attributes.String("activation") == "sigmoid";
  return {builder.Add("Mul", {normed, is_sigmoid ? builder.Add("Sigmoid", {node.input(2)})
                                                 : Silu(builder, node.input(2))})};
}

// Queries and keys may have fewer heads than the state, and each then serves several in a row.
Results Recurrence(const Node& node, GraphBuilder& builder) {
  if (!HasOnly(node, {"q_num_heads", "kv_num_heads", "scale", "update_rule", "chunk_size"}) ||
      node.attributes.String("update_rule", "gated_delta") != "gated_delta" ||
      !HasOperands(node, {3, 3, 3, 4, 3, 3}))
    return {};
  const Type& state = node.input(3)->type;
  const int64_t heads = state.dim(1).size();
  const int64_t key_size = state.dim(2).size();
  if (heads <= 0 || heads > 1 << 12 || key_size <= 0 || !state.dim(3).is_static() ||
      node.input(4)->type.dim(2) != Dim(heads) || node.input(5)->type.dim(2) != Dim(heads))
    return {};
  const auto wide = [&](int slot) { return builder.Cast(node.input(slot), kFloat); };
  std::array<Value*, 2> by_head{};
  for (const int slot : {0, 1}) {
    const int64_t own = node.input(slot)->type.dim(2).size() / key_size;
    if (own <= 0 || heads % own != 0) return {};
    Ints sources(heads);
    for (int64_t head = 0; head < heads; ++head) sources[head] = head / (heads / own);
    by_head[slot] = builder.Add(
        "Gather", {builder.Reshape(wide(slot), {0, 0, own, key_size}), builder.Integers(sources)},
        {{"axis", 2}});
  }
  const float given = node.attributes.Float("scale");
  Value* scale =
      builder.Scalar(kFloat, given != 0 ? given : 1 / std::sqrt(static_cast<float>(key_size)));
  const Node& rule = builder.AddNode(
      op::DeltaRule::kInfo.name,
      {builder.Add("Mul", {by_head[0], scale}), by_head[1], wide(2), wide(4), wide(5), wide(3)}, {},
      {true, true});
  return {builder.Cast(rule.output(), node.input(0)->type.dtype),
          builder.Cast(rule.output(1), state.dtype)};
}

// Which of the three streams of positions each frequency follows. Empty if the sections are wrong.
Ints StreamsOf(const Node& node, int64_t pairs) {
  const Ints* sections = node.attributes.Get<Ints>("mrope_section");
  if (!sections || sections->size() != 3 || pairs <= 0 || pairs > 1 << 12 ||
      std::ranges::min(*sections) < 0 || std::ranges::max(*sections) > pairs)
    return {};
  Ints streams;
  for (int64_t i = 0; i < pairs; ++i) {
    if (node.attributes.Int("mrope_layout") == 1) {
      streams.push_back(i < 3 * (*sections)[i % 3] ? i % 3 : 0);
    } else {
      streams.push_back(i < (*sections)[0] ? 0 : i < (*sections)[0] + (*sections)[1] ? 1 : 2);
    }
  }
  return streams;
}

// Each token gets a row of its own in the tables of a plain rotation.
Results MultimodalRotation(const Node& node, GraphBuilder& builder) {
  if (!HasOnly(node, {"mrope_section", "mrope_layout", "num_heads", "rotary_embedding_dim",
                      "interleaved", "scale"}) ||
      node.attributes.Float("scale", 1) != 1 || !HasOperands(node, {3, 3, 2, 2}))
    return {};
  const Ints streams = StreamsOf(node, node.input(2)->type.dim(1).size());
  if (streams.empty()) return {};
  // [tokens, frequencies].
  Value* positions = builder.Transpose(
      builder.Add("Gather", {builder.Reshape(node.input(1), {3, -1}), builder.Integers(streams)}),
      {1, 0});
  Value* one_stream = builder.Add("Gather", {node.input(1), builder.Integer(0)});
  Value* tokens = builder.Add(
      "Range", {builder.Integer(0), builder.Dimension(positions, 0), builder.Integer(1)});
  std::vector operands = {node.input(0),
                          builder.Add("Reshape", {tokens, builder.Add("Shape", {one_stream})})};
  for (const int slot : {2, 3})
    operands.push_back(builder.Add("GatherElements", {node.input(slot), positions}));
  Attributes attributes = node.attributes;
  attributes.Remove("mrope_section");
  attributes.Remove("mrope_layout");
  return {builder.Add(op::Rotary::kInfo.name, operands, std::move(attributes))};
}

// A row of zeros stays zero, as in ONNX Runtime.
Results UnitLength(const Node& node, GraphBuilder& builder) {
  if (node.attributes.Int("p", 2) != 2 || node.input(0)->type.dtype == DType::kUnknown) return {};
  Value* x = builder.Cast(node.input(0), kFloat);
  Value* squares = builder.Add("ReduceSum", {builder.Add("Mul", {x, x}),
                                             builder.Integers({node.attributes.Int("axis", -1)})});
  Value* length = builder.Add("Max", {builder.Add("Sqrt", {squares}),
                                      builder.Scalar(kFloat, std::numeric_limits<float>::min())});
  return {builder.Cast(builder.Add("Div", {x, length}), node.input(0)->type.dtype)};
}

// `spell` gives no results for a form that it does not know.
Subpass Expanding(OpName op, Results (*spell)(const Node&, GraphBuilder&), int64_t from_opset = 0) {
  return ForEach(std::string(op.type), op, [=](Node& node, PassContext& context) {
    if (context.model().opset(op.domain) < from_opset) return false;
    GraphBuilder builder = BuilderAfter(node, context);
    const Node* end = node.next();
    const Results results = spell(node, builder);
    if (results.size() < node.outputs().size()) {
      std::vector<Node*> written;
      for (Node* each = node.next(); each != end; each = each->next()) written.push_back(each);
      context.graph().EraseUnread(written);
      context.Miss(node, "npuc does not know this form of it, or the shapes of its operands");
      return false;
    }
    ReplaceNode(node, results);
    return true;
  });
}

const Registered kPass(
    {"expand_newer_operators",
     "Spells convolutions with a state, linear attention and M-RoPE in older operators",
     {Expanding({kMicrosoft, "CausalConvWithState"}, Convolution),
      Expanding({kMicrosoft, "LinearAttentionGate"}, Gates),
      Expanding({kMicrosoft, "LinearAttention"}, Recurrence),
      Expanding({kMicrosoft, "GatedRMSNorm"}, GatedNorm),
      Expanding({kMicrosoft, "MRotaryEmbedding"}, MultimodalRotation),
      Expanding({"", "LpNormalization"}, UnitLength, kOpsetWithoutLpKernel)},
     Stage::kPrepare});

}  // namespace
}  // namespace npuc
