// Walks the decoder graph from its embeddings on, for a batch of 1 and a fixed number of tokens,
// and writes each node in MIL. Nodes that only count positions and lengths are not lowered, since
// the caller supplies the position.
#include <algorithm>
#include <set>

#include "ir/attribute_defaults.h"
#include "passes/edits.h"
#include "passes/simple/scope.h"
#include "targets/coreml/passes/attention.h"
#include "targets/coreml/passes/embedding.h"
#include "targets/coreml/passes/formulas.h"
#include "targets/coreml/passes/linear.h"
#include "targets/coreml/passes/passes.h"
#include "targets/coreml/passes/pieces.h"
#include "targets/coreml/passes/rotary_rows.h"
#include "weights/cast.h"
#include "weights/matrix_views.h"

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

// What all functions of a program have in common.
struct Shared {
  Shared(PassContext& context, const LoweringOptions& options, const Embedding& embedding,
         const Gqa& attention)
      : stepper(context.model(), embedding.tokens, attention),
        linears(builder, context, options.keeps_blocks) {
    program.SetOpset(mil::kDomain, mil::kOpset);
  }

  Stepper stepper;
  Model program;
  mil::Builder builder{program.graph->return_node()};
  LinearLowering linears;
  std::map<RotaryOperands, RotaryTables> tables;
};

// Adds one function's inputs, operators and outputs to the shared program.
class Lowering {
 public:
  Lowering(PassContext& context, const LoweringOptions& options, Shared& shared, int64_t tokens)
      : context_(context), options_(options), shared_(shared), tokens_(tokens) {}

  Status Run(const Value& rows, const Value& logits) && {
    lowered_[&rows] = rows_ = builder_.Input("layer_input", DimsOf(&rows));
    if (rows_->type != mil::TypeOf(kHalf, {1, tokens_, rows_->type.dim(2).size()}))
      return BadInput("its embeddings are not [batch, sequence, width]");
    const int64_t layers = std::ranges::count(context_.graph().nodes(), Gqa::kInfo.name, &Node::op);
    attender_ = is_stateful() ? StateAttender(builder_, options_.cache_length, tokens_, layers)
                              : CopyingAttender(builder_, options_.cache_length);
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
      if (tokens_ == 1) context_.Count();
    }
    return AddOutputs(&logits);
  }

 private:
  Graph& graph() const { return *shared_.program.graph; }
  bool is_stateful() const { return options_.prefill_length > 0; }

  Status AddOutputs(const Value* logits) {
    if (!lowered_.contains(logits) || !head_input_ || !context_.layers().has_head)
      return BadInput("it has no head that gives logits");
    const Ints dims = mil::DimsOf(lowered_.at(logits));
    if (tokens_ == 1 &&
        (dims.empty() || ElementCount(dims) != dims.back() || head_input_->type != rows_->type)) {
      return BadInput("one token gives logits of ", ToString(dims), " from ",
                      ToString(head_input_->type));
    }
    graph().AddOutput(*lowered_.at(logits));
    graph().AddOutput(*head_input_);
    for (Value* cache : new_caches_) graph().AddOutput(*cache);
    graph().EraseUnread(graph().nodes());
    const int64_t functions = tokens_ == 1 ? 1 : 2;
    if (2 * std::ranges::count(graph().nodes(), "softmax", &Node::op_type) !=
        functions * ssize(new_caches_))
      return BadInput("one of its attentions has no effect on the logits");
    return OkStatus();
  }

  // Only the stateful form keeps within the Neural Engine's limits.
  Value* Elementwise(const std::vector<Value*>& operands,
                     absl::FunctionRef<Value*(const std::vector<Value*>&)> formula) {
    return is_stateful() ? Piecewise(builder_, operands, formula) : formula(operands);
  }

  StatusOr<Value*> Operand(const Node& node, int slot) {
    const Value* value = node.input(slot);
    if (const auto found = lowered_.find(value); found != lowered_.end()) return found->second;
    const std::optional<Tensor> data = value ? value->constant() : std::nullopt;
    if (data && IsActivationType(data->dtype()))
      return builder_.Constant("constant", CastFinite(*data, kHalf));
    if (const std::optional<Tensor> table = TableOfPositions(value, shared_.stepper))
      return LookUpPositions(*value, *table);
    return BadInput("its input ", slot, " is neither constant nor computed from the token");
  }

  StatusOr<Value*> LookUpPositions(const Value& rows, const Tensor& table) {
    if (table.dims()[0] < options_.cache_length)
      return BadInput("its table has only ", table.dims()[0],
                      " positions; give a smaller --max-seq-len");
    Value* stored =
        builder_.Constant("table", CastFinite(Rows(table, 0, options_.cache_length), kHalf));
    return lowered_[&rows] =
               builder_.Reshape(builder_.Gather(stored, attender_->positions(), 0), DimsOf(&rows));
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
    if (node.op_type.ends_with("MoE")) return BadInput("npuc writes no mixture of experts in MIL");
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
    return LowerReshape(node);
  }

  Status LowerReshape(const Node& node) {
    ABSL_ASSIGN_OR_RETURN(Value * x, Operand(node, 0));
    Ints dims = DimsOf(node.output());
    if (dims == mil::DimsOf(x) || dims.empty() || x->type.dim(-1) != dims.back())
      return Give(node, builder_.Reshape(x, dims));
    return Give(node, Elementwise({x}, [&](const std::vector<Value*>& piece) {
                  dims.back() = piece[0]->type.dim(-1).size();
                  return builder_.Reshape(piece[0], dims);
                }));
  }

  Status LowerElementwise(const Node& node) {
    std::vector<Value*> operands;
    for (int slot = 0; slot < std::ssize(node.inputs()); ++slot) {
      ABSL_ASSIGN_OR_RETURN(operands.emplace_back(), Operand(node, slot));
    }
    const auto formula = [&](const std::vector<Value*>& x) {
      for (int slot = 0; slot < 2 && node.IsAnyOf({"Mul"}); ++slot) {
        const Node* gate = x[slot]->producer();
        if (gate && gate->op_type == "sigmoid" && gate->input(0) == x[1 - slot])
          return builder_.Add("silu", {gate->input(0)});
      }
      return builder_.Add(kSameInMil.at(node.op_type), x);
    };
    return Give(node, Elementwise(operands, formula));
  }

  Status LowerGelu(const Node& node) {
    std::vector<Value*> operands;
    for (int slot = 0; slot < (node.input(1) ? 2 : 1); ++slot) {
      ABSL_ASSIGN_OR_RETURN(operands.emplace_back(), Operand(node, slot));
    }
    const auto formula = [&](const std::vector<Value*>& terms) {
      Value* x = terms.size() == 2 ? builder_.Add("add", terms) : terms[0];
      if (const auto quick = As<op::QuickGelu>(&node)) {
        Value* gate =
            builder_.Add("sigmoid", {builder_.Add("mul", {x, builder_.Scalar(quick->alpha())})});
        return quick->alpha() == 1 ? builder_.Add("silu", {x}) : builder_.Add("mul", {x, gate});
      }
      const bool is_tanh = As<op::FastGelu>(&node) || op::Gelu(node).is_tanh();
      return builder_.Add("gelu", {x}, {{"mode", is_tanh ? "TANH_APPROXIMATION" : "EXACT"}});
    };
    return Give(node, Elementwise(operands, formula));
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
    Ints widths;
    std::vector<size_t> counts;
    for (const int64_t width : PartsOf(*result)) {
      const Ints pieces = is_stateful() ? PieceWidths(width) : Ints{width};
      widths.insert(widths.end(), pieces.begin(), pieces.end());
      counts.push_back(pieces.size());
    }
    const std::vector<Value*> x = is_stateful() ? PiecesOf(head_input_) : std::vector{head_input_};
    ABSL_ASSIGN_OR_RETURN(const std::vector<Value*> pieces,
                          shared_.linears.Lower(node, x, widths, bias));
    std::vector<Value*> parts;
    auto next = pieces.begin();
    for (const size_t count : counts) {
      const auto first = std::exchange(next, next + static_cast<ptrdiff_t>(count));
      parts.push_back(builder_.Concat({first, next}, -1));
    }
    lowered_[result] = builder_.Concat(parts, -1);
    return OkStatus();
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
    const std::vector<Value*> parts = builder_.Split(x, sizes, axis);
    for (int slot = 0; slot < std::ssize(parts); ++slot)
      ABSL_RETURN_IF_ERROR(Give(node, parts[slot], slot));
    return OkStatus();
  }

  StatusOr<RotaryTables> TablesFor(const RotaryOperands& operands) {
    if (const auto found = shared_.tables.find(operands); found != shared_.tables.end())
      return found->second;
    ABSL_ASSIGN_OR_RETURN(const RotaryRows rows,
                          RotaryRows::Of(shared_.stepper, operands, options_.cache_length));
    if (rows.first_switch > 0) {
      context_.Warn(
          StrCat("from position ", rows.first_switch,
                 " on, tokens are rotated by other "
                 "tables; as in the source's own decoding, earlier keys stay as they are"));
    }
    return shared_.tables[operands] = {builder_.Constant("cos", rows.cos),
                                       builder_.Constant("sin", rows.sin)};
  }

  StatusOr<Value*> Rotated(Value* x, int64_t heads, int64_t rotary_dim,
                           const RotaryOperands& operands) {
    const int64_t size = ElementCount(mil::DimsOf(x)) / heads / tokens_;
    auto found = rotations_.find({operands, size});
    if (found == rotations_.end()) {
      ABSL_ASSIGN_OR_RETURN(const RotaryTables tables, TablesFor(operands));
      const Rotation rotation = Rotation::At(builder_, attender_->positions(), tables, size);
      found = rotations_.emplace(std::pair(operands, size), rotation).first;
    }
    if (rotary_dim != 0 && rotary_dim != 2 * found->second.parts[0])
      return BadInput("its rotary_embedding_dim is not twice the width of its tables");
    return found->second.Apply(builder_, builder_.Reshape(x, {tokens_, heads, size}));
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
        !shared_.stepper.IsPosition(*gqa.input(Gqa::kKeyLengths)))
      return BadInput("its seqlens_k is not the number of earlier tokens");
    const int64_t narrow = gqa.kv_num_heads() * gqa.head_size();
    std::array<Value*, 3> qkv{};
    for (int slot = 0; slot < (gqa.is_packed() ? 1 : 3); ++slot) {
      ABSL_ASSIGN_OR_RETURN(qkv[slot], Operand(gqa.node(), slot));
    }
    if (gqa.is_packed()) {
      std::ranges::copy(
          builder_.Split(qkv[0], {gqa.num_heads() * gqa.head_size(), narrow, narrow}, -1),
          qkv.begin());
    }
    const Attributes& given = gqa.node().attributes;
    for (int slot = 0; slot < 2 && gqa.rotates(); ++slot) {
      if (given.Int("rotary_interleaved") != 0) return BadInput("its rotation is interleaved");
      ABSL_ASSIGN_OR_RETURN(
          qkv[slot], Rotated(qkv[slot], slot == 0 ? gqa.num_heads() : gqa.kv_num_heads(),
                             given.Int("rotary_embedding_dim"), *RotaryOperands::Of(gqa.node())));
    }
    ABSL_ASSIGN_OR_RETURN(const Attender::Result result, attender_->Attend(gqa, qkv));
    new_caches_.insert(new_caches_.end(), result.caches.begin(), result.caches.end());
    return Give(gqa.node(), result.rows);
  }

  PassContext& context_;
  const LoweringOptions& options_;
  Shared& shared_;
  int64_t tokens_;
  mil::Builder& builder_ = shared_.builder;
  std::unique_ptr<Facts> facts_ = shared_.stepper.At(1, tokens_);
  Value* rows_ = nullptr;
  std::unique_ptr<Attender> attender_;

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
  ABSL_RETURN_IF_ERROR(CheckNoOtherStates(graph));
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
  Shared shared(context, options, embedding, Gqa(**attention));
  for (const int64_t tokens : {int64_t{1}, options.prefill_length}) {
    if (tokens > 0)
      ABSL_RETURN_IF_ERROR(
          Lowering(context, options, shared, tokens).Run(*embedding.rows, **logits));
  }
  return std::move(shared.program);
}

}  // namespace

Pass LowerToMil(const LoweringOptions& options) {
  const auto run = [options](PassContext& context) -> Status {
    ABSL_ASSIGN_OR_RETURN(context.model(), Within(Lower(context, options),
                                                  "--target coreml does not cover this model"));
    context.Remark("the program computes in fp16; validate --against checks that its values fit");
    return OkStatus();
  };
  return {"lower_to_mil", "For coreml: writes the decoder in MIL, with static shapes", {{"", run}}};
}

}  // namespace npuc::coreml
