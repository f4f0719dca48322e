// Walks the decoder graph from its embeddings on, for a batch of 1 and a single token, and writes
// each node in MIL. Nodes that only count positions and lengths are not lowered, since the caller
// supplies the position.
#include <algorithm>
#include <set>

#include "ir/attribute_defaults.h"
#include "passes/edits.h"
#include "passes/simple/scope.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/passes/embedding.h"
#include "targets/coreml/passes/formulas.h"
#include "targets/coreml/passes/linear.h"
#include "targets/coreml/passes/passes.h"
#include "weights/cast.h"

namespace npuc::coreml {
namespace {

using op::Gqa;

constexpr DType kHalf = DType::kFloat16;

const std::map<std::string_view, std::string_view> kSameInMil = {
    {"Add", "add"},      {"Sub", "sub"},         {"Mul", "mul"},
    {"Div", "real_div"}, {"Sigmoid", "sigmoid"}, {"Tanh", "tanh"},
};

bool IsGelu(const Node& node) {
  return As<op::Gelu>(&node) || node.Is({kMicrosoft, "Gelu"}) || As<op::FastGelu>(&node) ||
         As<op::BiasGelu>(&node) || As<op::QuickGelu>(&node);
}

class Lowering {
 public:
  Lowering(PassContext& context, const LoweringOptions& options, const Embedding& embedding,
           const Gqa& attention)
      : context_(context),
        options_(options),
        stepper_(context.model(), embedding.tokens, attention),
        facts_(stepper_.At(1)),
        attender_{builder_, AddInput(mil::kPosition, {1}, DType::kInt32),
                  AddInput(mil::kPaddingMask, {1, options.cache_length}),
                  AddInput(mil::kUpdateMask, {1, options.cache_length})},
        linears_(builder_, context, options.keeps_blocks) {
    program_.SetOpset(mil::kDomain, mil::kOpset);
    lowered_[embedding.rows] = rows_;
    rows_->type = {kHalf, facts_->TypeOf(*embedding.rows).shape};
  }

  StatusOr<Model> Run(const Value& logits) && {
    if (rows_->type != mil::TypeOf(kHalf, {1, 1, rows_->type.dim(2).size()}))
      return BadInput("its embeddings are not [batch, sequence, width]");
    for (const Node* node : context_.graph().nodes()) {
      const auto is_lowered = [&](const Value* value) { return lowered_.contains(value); };
      bool reads_token = false;
      node->ForEachOperand([&](const Value& operand) { reads_token |= is_lowered(&operand); });
      if (!reads_token || ReadsOnlyShape(*node) || std::ranges::any_of(node->outputs(), is_lowered))
        continue;
      builder_.SetPlace(node->name,
                        {node->origin.layer, context_.pass_name(), node->origin.source_nodes});
      Status status = Lower(*node);
      status.Update(builder_.status());
      ABSL_RETURN_IF_ERROR(Within(status, Describe(*node)));
      context_.Count();
    }
    ABSL_RETURN_IF_ERROR(AddOutputs(&logits));
    graph().EraseUnread(graph().nodes());
    if (2 * std::ranges::count(graph().nodes(), "softmax", &Node::op_type) != ssize(new_caches_))
      return BadInput("one of its attentions has no effect on the logits");
    return std::move(program_);
  }

 private:
  Graph& graph() const { return *program_.graph; }

  Value* AddInput(std::string_view name, const Ints& dims, DType dtype = kHalf) {
    return graph().AddInput(graph().UniqueValueName(name), mil::TypeOf(dtype, dims));
  }

  Status AddOutputs(const Value* logits) {
    if (!lowered_.contains(logits) || !head_input_ || !context_.layers().has_head)
      return BadInput("it has no head that gives logits");
    const Ints dims = mil::DimsOf(lowered_.at(logits));
    if (dims.empty() || ElementCount(dims) != dims.back() || head_input_->type != rows_->type)
      return BadInput("one token gives logits of ", ToString(dims), " from ",
                      ToString(head_input_->type));
    graph().AddOutput(*lowered_.at(logits));
    graph().AddOutput(*head_input_);
    for (Value* cache : new_caches_) graph().AddOutput(*cache);
    return OkStatus();
  }

  StatusOr<Value*> Operand(const Node& node, int slot) {
    const Value* value = node.input(slot);
    if (const auto found = lowered_.find(value); found != lowered_.end()) return found->second;
    const std::optional<Tensor> data = value ? value->constant() : std::nullopt;
    if (data && IsActivationType(data->dtype()))
      return builder_.Constant("constant", CastFinite(*data, kHalf));
    return BadInput("its input ", slot, " is neither constant nor computed from the token");
  }

  Status Give(const Node& node, Value* result, int slot = 0) {
    if (node.output(slot)) lowered_[node.output(slot)] = result;
    return OkStatus();
  }

  Ints DimsOf(const Value* value) {
    return value ? facts_->TypeOf(*value).static_dims().value_or(Ints()) : Ints();
  }

  Status Lower(const Node& node) {
    if (const Attribute* unknown = FindUnknownAttribute(node))
      return BadInput("it has the attribute ", unknown->name);
    if (const auto gqa = As<Gqa>(&node)) return LowerAttention(*gqa);
    if (const auto rotary = As<op::Rotary>(&node)) return LowerRotary(*rotary);
    if (As<op::RmsNorm>(&node) || As<op::SkipRmsNorm>(&node)) return LowerNorm(node);
    if (As<op::MatMul>(&node) || As<op::MatMulNBits>(&node)) return LowerMatMul(node);
    if (IsGelu(node)) return LowerGelu(node);
    if (node.domain.empty() && kSameInMil.contains(node.op_type)) return LowerElementwise(node);
    if (node.IsAnyOf({"Split", "Concat", "Gather"})) return LowerRearrangement(node);
    // A cast that rounds more than fp16 does is there to round.
    const bool is_float_cast =
        node.IsAnyOf({"Cast"}) && HoldsExactly(node.output()->type.dtype, kHalf);
    if (!is_float_cast && !node.IsAnyOf({"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten"}))
      return BadInput("there is no lowering for ", node.op_type);
    ABSL_ASSIGN_OR_RETURN(Value * x, Operand(node, 0));
    return Give(node, builder_.Reshape(x, DimsOf(node.output())));
  }

  Status LowerElementwise(const Node& node) {
    std::vector<Value*> operands;
    for (int slot = 0; slot < std::ssize(node.inputs()); ++slot) {
      ABSL_ASSIGN_OR_RETURN(operands.emplace_back(), Operand(node, slot));
    }
    for (int slot = 0; slot < 2 && node.IsAnyOf({"Mul"}); ++slot) {
      const Node* gate = operands[slot]->producer();
      if (gate && gate->op_type == "sigmoid" && gate->input(0) == operands[1 - slot])
        return Give(node, builder_.Add("silu", {gate->input(0)}));
    }
    return Give(node, builder_.Add(kSameInMil.at(node.op_type), operands));
  }

  Status LowerGelu(const Node& node) {
    ABSL_ASSIGN_OR_RETURN(Value * x, Operand(node, 0));
    if (node.input(1)) {
      ABSL_ASSIGN_OR_RETURN(Value * bias, Operand(node, 1));
      x = builder_.Add("add", {x, bias});
    }
    if (const auto quick = As<op::QuickGelu>(&node)) {
      Value* gate =
          builder_.Add("sigmoid", {builder_.Add("mul", {x, builder_.Scalar(quick->alpha())})});
      return Give(node,
                  quick->alpha() == 1 ? builder_.Add("silu", {x}) : builder_.Add("mul", {x, gate}));
    }
    const bool is_tanh = As<op::FastGelu>(&node) || op::Gelu(node).is_tanh();
    return Give(node,
                builder_.Add("gelu", {x}, {{"mode", is_tanh ? "TANH_APPROXIMATION" : "EXACT"}}));
  }

  Status LowerNorm(const Node& node) {
    ABSL_ASSIGN_OR_RETURN(Value * x, Operand(node, 0));
    const auto skip = As<op::SkipRmsNorm>(&node);
    for (const int slot : {1, 3}) {
      if (!skip || !node.input(slot)) continue;
      ABSL_ASSIGN_OR_RETURN(Value * term, Operand(node, slot));
      x = builder_.Add("add", {x, term});
    }
    if (!skip && !op::RmsNorm(node).is_over_last_axis())
      return BadInput("it is not over the last axis");
    ABSL_ASSIGN_OR_RETURN(Value * gain, Operand(node, skip ? 2 : 1));
    if (skip) ABSL_RETURN_IF_ERROR(Give(node, x, op::SkipRmsNorm::kSum));
    return Give(node,
                RmsNorm(builder_, x, gain, skip ? skip->epsilon() : op::RmsNorm(node).epsilon()));
  }

  // The widths of the parts into which the value's only reader splits it.
  Ints PartsOf(const Value& value) {
    const Node* reader = SoleReader(value);
    if (const auto gqa = As<Gqa>(reader); gqa && gqa->is_packed() && gqa->head_size() > 0) {
      const int64_t narrow = gqa->kv_num_heads() * gqa->head_size();
      return {gqa->num_heads() * gqa->head_size(), narrow, narrow};
    }
    const Type& type = facts_->TypeOf(value);
    const bool splits = reader && reader->IsAnyOf({"Split"}) &&
                        (reader->attributes.Int("axis") + 1) % std::max(type.rank(), 1) == 0;
    Ints widths;
    for (const Value* part : splits ? reader->outputs() : std::vector<Value*>()) {
      const int64_t width =
          part && !part->uses().empty() ? facts_->TypeOf(*part).dim(-1).size() : 0;
      if (width <= 0) return {type.dim(-1).size()};
      widths.push_back(width);
    }
    return splits ? widths : Ints{type.dim(-1).size()};
  }

  Status LowerMatMul(const Node& node) {
    ABSL_ASSIGN_OR_RETURN(head_input_, Operand(node, 0));
    const Value* result = node.output();
    const Value* bias = nullptr;
    if (const auto add = As<op::Add>(SoleReader(*result));
        add && !node.input(op::MatMulNBits::kBias)) {
      const Value* other = add->node().input(add->x() == result ? 1 : 0);
      if (other->constant() && DimsOf(other) == Ints{result->type.dim(-1).size()}) {
        bias = other;
        result = add->y();
      }
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<Value*> parts,
                          linears_.Lower(node, head_input_, PartsOf(*result), bias));
    lowered_[result] = builder_.Concat(parts, -1);
    return OkStatus();
  }

  // Splits `x`. If `x` is a concatenation of exactly these parts, returns the parts themselves.
  std::vector<Value*> Cut(Value* x, const Ints& sizes, int axis) {
    const Node* join = x->producer();
    const auto size_of = [&](const Value* part) { return part->type.dim(axis).size(); };
    if (join && join->op_type == "concat" && std::ranges::equal(join->inputs(), sizes, {}, size_of))
      return join->inputs();
    return builder_.Split(x, sizes, axis);
  }

  Status LowerRearrangement(const Node& node) {
    ABSL_ASSIGN_OR_RETURN(Value * x, Operand(node, 0));
    const auto axis = static_cast<int>(node.attributes.Int("axis"));
    if (node.op_type == "Gather") {
      const Dense* indices = facts_->DataOf(*node.input(1));
      if (!indices || !node.input(1)->constant()) return BadInput("its indices are not constant");
      Ints places = indices->integers();
      const int64_t size = x->type.dim(axis).size();
      for (int64_t& place : places) {
        if (place < -size || place >= size) return BadInput("an index is out of range");
        place += place < 0 ? size : 0;
      }
      if (size > 1 || places.size() > 1)
        x = builder_.Gather(x, builder_.Integers("indices", places), axis);
      return Give(node, builder_.Reshape(x, DimsOf(node.output())));
    }
    if (node.op_type == "Concat") {
      std::vector<Value*> parts;
      for (int slot = 0; slot < std::ssize(node.inputs()); ++slot) {
        ABSL_ASSIGN_OR_RETURN(parts.emplace_back(), Operand(node, slot));
      }
      return Give(node, builder_.Concat(parts, axis));
    }
    Ints sizes;
    for (const Value* part : node.outputs())
      sizes.push_back(part ? facts_->TypeOf(*part).dim(axis).size() : 0);
    const std::vector<Value*> parts = Cut(x, sizes, axis);
    for (int slot = 0; slot < std::ssize(parts); ++slot)
      ABSL_RETURN_IF_ERROR(Give(node, parts[slot], slot));
    return OkStatus();
  }

  StatusOr<Value*> Rotated(Value* x, int64_t heads, int64_t rotary_dim,
                           const RotaryOperands& operands) {
    const int64_t size = ElementCount(mil::DimsOf(x)) / heads;
    auto found = rotations_.find({operands, size});
    if (found == rotations_.end()) {
      ABSL_ASSIGN_OR_RETURN(const RotaryRows rows,
                            RotaryRows::Of(stepper_, operands, options_.cache_length));
      if (rows.first_switch > 0) {
        context_.Warn(
            StrCat("from position ", rows.first_switch,
                   " on, tokens are rotated by other "
                   "tables; as in the source's own decoding, earlier keys stay as they are"));
      }
      const Rotation rotation = Rotation::At(builder_, graph().inputs()[kPosition], rows, size);
      found = rotations_.emplace(std::pair(operands, size), rotation).first;
    }
    if (rotary_dim != 0 && rotary_dim != 2 * found->second.parts[0])
      return BadInput("its rotary_embedding_dim is not twice the width of its tables");
    return found->second.Apply(builder_, builder_.Reshape(x, {1, heads, size}));
  }

  Status LowerRotary(const op::Rotary& rotary) {
    ABSL_ASSIGN_OR_RETURN(Value * x, Operand(rotary.node(), 0));
    if (rotary.interleaved() != 0) return BadInput("its rotation is interleaved");
    const Attributes& given = rotary.node().attributes;
    if (given.Float("scale", 1) != 1 || given.Int("is_packed_batching") != 0)
      return BadInput("its rotation is scaled or packed");
    if (x->type.rank() != 3) return BadInput("its input is not [batch, sequence, width]");
    // With no count, the tables are as wide as half a head.
    const int64_t width = x->type.dim(2).size();
    const int64_t heads = rotary.num_heads() > 0
                              ? rotary.num_heads()
                              : width / std::max<int64_t>(2 * rotary.cos()->type.dim(1).size(), 1);
    if (heads == 0 || heads == width) return BadInput("its number of heads is not known");
    ABSL_ASSIGN_OR_RETURN(
        Value * y, Rotated(x, heads, rotary.rotary_dim(), *RotaryOperands::Of(rotary.node())));
    return Give(rotary.node(), builder_.Reshape(y, mil::DimsOf(x)));
  }

  Status LowerAttention(const Gqa& gqa) {
    ABSL_RETURN_IF_ERROR(CheckAttention(gqa));
    if (lengths_.insert(gqa.input(Gqa::kKeyLengths)).second &&
        !stepper_.IsPosition(*gqa.input(Gqa::kKeyLengths)))
      return BadInput("its seqlens_k is not the number of earlier tokens");
    const int64_t narrow = gqa.kv_num_heads() * gqa.head_size();
    Attender::Operands operands{};
    for (int slot = 0; slot < (gqa.is_packed() ? 1 : 3); ++slot) {
      ABSL_ASSIGN_OR_RETURN(operands.qkv[slot], Operand(gqa.node(), slot));
    }
    if (gqa.is_packed()) {
      std::ranges::copy(
          Cut(operands.qkv[0], {gqa.num_heads() * gqa.head_size(), narrow, narrow}, -1),
          operands.qkv.begin());
    }
    const Attributes& given = gqa.node().attributes;
    for (int slot = 0; slot < 2 && gqa.rotates(); ++slot) {
      if (given.Int("rotary_interleaved") != 0) return BadInput("its rotation is interleaved");
      ABSL_ASSIGN_OR_RETURN(
          operands.qkv[slot],
          Rotated(operands.qkv[slot], slot == 0 ? gqa.num_heads() : gqa.kv_num_heads(),
                  given.Int("rotary_embedding_dim"), *RotaryOperands::Of(gqa.node())));
    }
    for (Value*& cache : operands.caches)
      cache = AddInput("layer_cache", {1, narrow, 1, options_.cache_length});
    const Attender::Result result = attender_.Attend(gqa, operands);
    new_caches_.insert(new_caches_.end(), result.caches.begin(), result.caches.end());
    return Give(gqa.node(), result.rows);
  }

  PassContext& context_;
  const LoweringOptions& options_;
  Stepper stepper_;
  std::unique_ptr<Facts> facts_;
  Model program_;
  mil::Builder builder_{graph().return_node()};
  Value* rows_ = AddInput("layer_input", {});
  Attender attender_;
  LinearLowering linears_;

  absl::flat_hash_map<const Value*, Value*> lowered_;
  std::map<std::pair<RotaryOperands, int64_t>, Rotation> rotations_;
  // The length operands that have been checked.
  std::set<const Value*> lengths_;
  // The input of the latest matmul. After the walk, this is the head's input.
  Value* head_input_ = nullptr;
  std::vector<Value*> new_caches_;
};

StatusOr<Model> Lower(PassContext& context, const LoweringOptions& options) {
  Graph& graph = context.graph();
  ABSL_RETURN_IF_ERROR(Within(CheckNoOtherStates(graph), "Core ML does not cover this model"));
  const StatusOr<Value*> logits = FindLogits(graph);
  if (logits.ok() && KeepOnly(**logits, graph))
    context.Warn("the program gives no outputs but logits, hidden states and caches");
  const std::vector<Node*> nodes = graph.nodes();
  const auto attention = std::ranges::find(nodes, Gqa::kInfo.name, &Node::op);
  if (attention == nodes.end()) {
    return BadInput(
        "it has no GroupQueryAttention; --target onnx --dry-run says why none was raised");
  }
  ABSL_RETURN_IF_ERROR(logits.status());
  ABSL_ASSIGN_OR_RETURN(const Embedding embedding, FindEmbedding(graph));
  *options.embeddings = embedding.table;
  return Lowering(context, options, embedding, Gqa(**attention)).Run(**logits);
}

}  // namespace

Pass LowerToMil(const LoweringOptions& options) {
  const auto run = [options](PassContext& context) -> Status {
    ABSL_ASSIGN_OR_RETURN(context.model(), Within(Lower(context, options),
                                                  "--target coreml does not cover this model"));
    context.Warn("the program computes in fp16; validate --against checks that its values fit");
    return OkStatus();
  };
  return {
      "lower_to_mil", "For coreml: writes one decode step in MIL, with static shapes", {{"", run}}};
}

}  // namespace npuc::coreml
