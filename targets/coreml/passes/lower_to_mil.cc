// Walks the canonical form from its embeddings on, for a batch of 1 and a fixed number of tokens,
// and writes each node in MIL. Nodes that only count positions and lengths are not lowered, since
// the caller supplies the position.
#include <algorithm>

#include "ir/attribute_defaults.h"
#include "ir/builder.h"
#include "passes/lower/canonical_form.h"
#include "passes/lower/scope.h"
#include "passes/utils/edits.h"
#include "targets/coreml/neural_engine.h"
#include "targets/coreml/passes/attention.h"
#include "targets/coreml/passes/embedding.h"
#include "targets/coreml/passes/formulas.h"
#include "targets/coreml/passes/linear.h"
#include "targets/coreml/passes/passes.h"
#include "targets/coreml/passes/pieces.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc::coreml {
namespace {

using op::Gqa;

constexpr DType kHalf = DType::kFloat16;

const std::map<std::string_view, std::string_view> kSameInMil = {
    {"Add", "add"},      {"Sub", "sub"},         {"Mul", "mul"},
    {"Div", "real_div"}, {"Sigmoid", "sigmoid"}, {"Tanh", "tanh"},
};

// The state that the decode and the prefill function share.
struct Shared {
  Shared(PassContext& context, const Embedding& embedding)
      : stepper(context.model(), embedding.tokens, Gqa(*AttentionsOf(context.graph())[0])),
        linears(builder, context, EngineOf(context.device()).palette_bits == 0) {
    program.SetOpset(mil::kDomain, mil::kOpset);
  }

  Stepper stepper;
  Model program;
  mil::Builder builder{program.graph->return_node()};
  LinearLowering linears;
  // The fp16 rows of the tables that are indexed by position.
  std::map<const Value*, Value*> tables;
};

// Adds one function's inputs, operators and outputs to the shared program.
class Lowering {
 public:
  Lowering(PassContext& context, Shared& shared, int64_t tokens)
      : context_(context), shared_(shared), tokens_(tokens) {}

  Status Run(const Value& rows, const Value& logits) && {
    lowered_[&rows] = rows_ = builder_.Input("layer_input", DimsOf(&rows));
    if (rows_->type != mil::TypeOf(kHalf, {1, tokens_, rows_->type.dim(2).size()}))
      return BadInput("its embeddings are not [batch, sequence, width]");
    const int64_t layers = std::ssize(AttentionsOf(context_.graph()));
    attention_.emplace(builder_, is_stateful()
                                     ? KvCache::Stateful(builder_, length_, tokens_, layers)
                                     : KvCache::Stateless(builder_, length_));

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
  bool is_stateful() const { return context_.contract().prefill_length > 0; }

  Status AddOutputs(const Value* logits) {
    if (!lowered_.contains(logits) || !head_input_)
      return BadInput("it has no head that gives logits");
    const Ints dims = mil::DimsOf(lowered_.at(logits));
    if (tokens_ == 1 &&
        (dims.empty() || ElementCount(dims) != dims.back() || head_input_->type != rows_->type)) {
      return BadInput("one token gives logits of ", ToString(dims), " from ",
                      ToString(head_input_->type));
    }
    graph().AddOutput(*lowered_.at(logits));
    graph().AddOutput(*head_input_);
    for (Value* cache : attention_->presents()) graph().AddOutput(*cache);
    graph().EraseUnread(graph().nodes());
    const int64_t functions = tokens_ == 1 ? 1 : 2;
    if (2 * std::ranges::count(graph().nodes(), "softmax", &Node::op_type) !=
        functions * ssize(attention_->presents()))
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
    if (TableOfPositions(value, shared_.stepper)) {
      ABSL_ASSIGN_OR_RETURN(Value * table, RowsByPosition(*value->producer()->input(0), "table"));
      return lowered_[value] = builder_.Reshape(builder_.Gather(table, attention_->positions(), 0),
                                                DimsOf(value));
    }
    return BadInput("its input ", slot, " is neither constant nor computed from the token");
  }

  StatusOr<Value*> RowsByPosition(const Value& table, std::string_view name) {
    Value*& stored = shared_.tables[&table];
    if (stored) return stored;
    const Tensor rows = *table.constant();
    if (rows.dims()[0] < length_)
      return BadInput("its table has only ", rows.dims()[0],
                      " positions; give a smaller --max-seq-len");
    return stored = builder_.Constant(name, CastFinite(Rows(rows, 0, length_), kHalf));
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
    // Experts that gate with Gelu come written out, and start with their router's TopK.
    if (node.op_type.ends_with("MoE") || node.IsAnyOf({"TopK"}))
      return BadInput("npuc writes no mixture of experts in MIL");
    if (const auto gqa = As<Gqa>(&node)) return LowerAttention(*gqa);
    if (const auto rotary = As<op::Rotary>(&node)) return LowerRotary(*rotary);
    if (As<op::RmsNorm>(&node) || node.IsAnyOf({"LayerNormalization"})) return LowerNorm(node);
    if (As<op::MatMul>(&node) || As<op::MatMulNBits>(&node)) return LowerMatMul(node);
    if (As<op::Gelu>(&node) || As<op::ContribGelu>(&node)) return LowerGelu(node);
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
    ABSL_ASSIGN_OR_RETURN(Value * x, Operand(node, 0));
    const Attributes mode = {{"mode", op::Gelu(node).is_tanh() ? "TANH_APPROXIMATION" : "EXACT"}};
    return Give(node, Elementwise({x}, [&](const std::vector<Value*>& piece) {
                  return builder_.Add("gelu", piece, mode);
                }));
  }

  Status LowerNorm(const Node& node) {
    const op::RmsNorm norm(node);
    if (!norm.is_over_last_axis()) return BadInput("it is not over the last axis");
    ABSL_ASSIGN_OR_RETURN(Value * x, Operand(node, 0));
    ABSL_ASSIGN_OR_RETURN(Value * gain, Operand(node, 1));
    Value* y =
        RmsNorm(builder_, As<op::RmsNorm>(&node) ? x : Centered(builder_, x), gain, norm.epsilon());
    if (!node.input(2)) return Give(node, y);
    ABSL_ASSIGN_OR_RETURN(Value * offset, Operand(node, 2));
    return Give(node, builder_.Add("add", {y, offset}));
  }

  // The widths of the parts into which the value's only reader splits it.
  Ints PartsOf(const Value& value) {
    const Node* reader = SoleReader(value);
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
    // Validation looks for the bias of a Gelu among the constants, so that Add stays an operator.
    if (const auto add = As<op::Add>(SoleReader(*result)); add && !add->y()->source.empty()) {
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

  Status LowerRotary(const op::Rotary& rotary) {
    if (rotary.interleaved() != 0) return BadInput("its rotation is interleaved");
    ABSL_ASSIGN_OR_RETURN(Value * x, Operand(rotary.node(), 0));
    ABSL_ASSIGN_OR_RETURN(Value * cos, RowsByPosition(*rotary.cos(), "cos"));
    ABSL_ASSIGN_OR_RETURN(Value * sin, RowsByPosition(*rotary.sin(), "sin"));
    const int64_t size = x->type.dim(-1).size() / rotary.num_heads();
    const auto [entry, is_new] = rotations_.try_emplace({cos, sin, size});
    if (is_new) entry->second = Rotation::At(builder_, attention_->positions(), {cos, sin}, size);
    Value* heads = builder_.Reshape(x, {tokens_, rotary.num_heads(), size});
    return Give(rotary.node(),
                builder_.Reshape(entry->second.Apply(builder_, heads), mil::DimsOf(x)));
  }

  Status LowerAttention(const Gqa& gqa) {
    ABSL_RETURN_IF_ERROR(CheckAttention(gqa));
    if (gqa.shares_cache()) return BadInput("it shares another layer's KV cache");
    std::array<Value*, 3> qkv{};
    for (const int slot : {Gqa::kQuery, Gqa::kKey, Gqa::kValue}) {
      ABSL_ASSIGN_OR_RETURN(qkv[slot], Operand(gqa.node(), slot));
    }
    ABSL_ASSIGN_OR_RETURN(Value * y, attention_->Attend(gqa, qkv));
    return Give(gqa.node(), y);
  }

  PassContext& context_;
  Shared& shared_;
  int64_t tokens_;
  int64_t length_ = context_.contract().max_seq_len;
  mil::Builder& builder_ = shared_.builder;
  std::unique_ptr<Facts> facts_ = shared_.stepper.At(1, tokens_);
  Value* rows_ = nullptr;
  std::optional<AttentionLowering> attention_;

  absl::flat_hash_map<const Value*, Value*> lowered_;
  // By the tables and the head size.
  std::map<std::tuple<Value*, Value*, int64_t>, Rotation> rotations_;
  // The input of the latest matmul. After the walk, this is the head's input.
  Value* head_input_ = nullptr;
};

Model LookupIn(const Tensor& table) {
  Model model;
  model.SetOpset("", 21);
  GraphBuilder builder(model, model.graph->return_node(), "embed");
  Value* tokens = AddInput(*model.graph, {Port::kTokens}, {DType::kInt64, Shape(2)});
  model.graph->AddOutput(*builder.Add("Gather", {builder.Constant("table", table), tokens}));
  return model;
}

Status LowerFunctions(PassContext& context) {
  ABSL_ASSIGN_OR_RETURN(const Embedding embedding, FindEmbedding(context.graph()));
  Shared shared(context, embedding);
  for (const int64_t tokens : {int64_t{1}, context.contract().prefill_length}) {
    if (tokens == 0) continue;
    ABSL_RETURN_IF_ERROR(Lowering(context, shared, tokens)
                             .Run(*embedding.rows, *PortOf(context.graph(), Port::kLogits)));
  }
  if (embedding.table) context.module().Add(Function::Role::kEmbed, LookupIn(*embedding.table));
  context.model() = std::move(shared.program);
  return OkStatus();
}

Status LowerToMil(PassContext& context) {
  const Status status = LowerFunctions(context);
  return absl::IsInvalidArgument(status) ? UnsupportedModel(status.message()) : status;
}

const Registered kPass({std::string(kLowerToMil),
                        "For coreml: writes the decoder in MIL, with static shapes",
                        {{"", LowerToMil}},
                        Stage::kFixed});

}  // namespace

std::optional<Tensor> EmbeddingTableOf(const Module& module) {
  const Model* embed = module.Find(Function::Role::kEmbed);
  return embed ? embed->graph->initializers()[0]->constant() : std::nullopt;
}

}  // namespace npuc::coreml
