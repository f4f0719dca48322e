#include "frontends/decoder/graph.h"

#include <algorithm>

#include "ir/decoder_forms.h"
#include "ir/ops.h"
#include "weights/cast.h"
#include "weights/matrix_views.h"
#include "weights/rotary_table.h"
#include "weights/stored_format.h"

namespace npuc {
namespace {

constexpr int64_t kOpset = 21;
constexpr DType kFloat = DType::kFloat32;

class DecoderGraph {
 public:
  explicit DecoderGraph(const Decoder& decoder) : decoder_(decoder), sizes_(decoder.sizes) {
    model_.opsets = {{"", kOpset}, {std::string(kMicrosoft), 1}};
  }

  Model Build() && {
    Value* tokens = graph().AddInput("input_ids", {DType::kInt64, Shape{batch_, length_}});
    Value* mask = graph().AddInput("attention_mask", {DType::kInt64, Shape{batch_, total_}});
    if (!AttentionRotates()) positions_ = graph().AddInput("position_ids", tokens->type);
    lengths_ = CacheLengths::OfMask(At("lengths"), mask);
    for (const Rope& rope : decoder_.ropes) tables_.push_back(TablesOf(rope));
    residual_ = Embed(tokens);
    for (int64_t index = 0; index < sizes_.layers; ++index) {
      AddBlock(decoder_.layers[index].mixer, index);
      AddBlock(decoder_.layers[index].feed_forward, index);
    }
    Publish(*Head(), "logits");
    for (const auto& [name, present] : presents_) Publish(*present, name);
    return std::move(model_);
  }

 private:
  // The cosines and the sines of a RoPE.
  using Tables = std::array<Value*, 2>;

  Graph& graph() const { return *model_.graph; }
  GraphBuilder At(std::string_view place) {
    return {model_, graph().return_node(), StrCat("/model/", place)};
  }
  Value* Constant(const std::string& name, Tensor tensor) {
    return graph().AddConstant(graph().UniqueValueName(name), std::move(tensor));
  }

  void Publish(Value& value, std::string name) {
    graph().Rename(value, std::move(name));
    graph().AddOutput(value);
  }

  static Value* Times(GraphBuilder& builder, Value* x, double factor) {
    if (factor == 1) return x;
    return builder.Add("Mul", {x, builder.Scalar(kFloat, static_cast<float>(factor))});
  }

  Value* LookUp(GraphBuilder& builder, const Linear& table, Value* indices) {
    const Tensor rows =
        table.format.empty() ? *table.floats : WithStoredFormat(*table.floats, table.format);
    return builder.Cast(builder.Add("Gather", {Constant(table.name + ".weight", rows), indices}),
                        kFloat);
  }

  Value* Embed(Value* tokens) {
    GraphBuilder builder = At("embed_tokens");
    Value* rows =
        Times(builder, LookUp(builder, decoder_.embedding, tokens), decoder_.embedding_multiplier);
    if (!decoder_.positions) return rows;
    GraphBuilder learned = At("embed_positions");
    return learned.Add("Add", {rows, LookUp(learned, *decoder_.positions, positions_)});
  }

  // The float matrix as [inputs, outputs]. A transposition stays outermost, where the matrix's
  // readers can see it and read in the file's order.
  static Tensor FloatWeights(const Linear& linear) {
    const Tensor& rows = *linear.floats;
    const std::string format =
        linear.format.empty() ? std::string(Name(rows.dtype())) : linear.format;
    const auto widened = [&](const Tensor& stored) {
      return WithStoredFormat(CastFinite(stored, kFloat), format);
    };
    return IsTransposed(rows) ? widened(Transposed(rows)) : Transposed(widened(rows));
  }

  Value* Product(GraphBuilder& builder, Value* x, const Linear& linear) {
    if (linear.floats)
      return builder.Add("MatMul", {x, Constant(linear.name + ".weight", FloatWeights(linear))});
    const QuantizedMatrix& w = *linear.blocks;
    std::vector inputs = {x, Constant(linear.name + ".quants", w.quants),
                          Constant(linear.name + ".scales", CastFinite(w.scales, kFloat))};
    if (w.zero_points) inputs.push_back(Constant(linear.name + ".zero_points", *w.zero_points));
    return builder.Add(op::MatMulNBits::kInfo.name, inputs,
                       {{"K", w.k}, {"N", w.n}, {"bits", 4}, {"block_size", w.block_size}});
  }

  Value* Project(GraphBuilder builder, Value* x, const Linear& linear) {
    if (linear.input_order)
      x = builder.Add("Gather", {x, Constant(linear.name + ".order", *linear.input_order)},
                      {{"axis", 2}});
    Value* y = Product(builder, x, linear);
    if (!linear.bias) return y;
    return builder.Add("Add",
                       {y, Constant(linear.name + ".bias", CastFinite(*linear.bias, kFloat))});
  }

  float epsilon() const { return static_cast<float>(decoder_.epsilon); }

  // Adds the pending block result to the residual stream, and returns the norm of the sum.
  Value* NormOfResidual(GraphBuilder builder, const Norm& norm, bool is_last = false) {
    const Node* node =
        std::visit([&](const auto& kind) { return AddNorm(builder, kind, !is_last); }, norm);
    if (branch_) residual_ = node->output(op::SkipRmsNorm::kSum);
    return node->output();
  }

  Node* AddNorm(GraphBuilder& builder, const RmsNorm& norm, bool with_sum) {
    Value* gain = builder.Constant("weight", norm.gain);
    if (!branch_) return AddRmsNorm(builder, residual_, gain, epsilon())->producer();
    return &AddSkipRmsNorm(builder, residual_, branch_, gain, epsilon(), with_sum);
  }

  Node* AddNorm(GraphBuilder& builder, const LayerNorm& norm, bool with_sum) {
    Value* gain = builder.Constant("weight", norm.gain);
    Value* offset = builder.Constant("bias", norm.offset);
    const Attributes attributes = {{"epsilon", epsilon()}};
    if (!branch_)
      return builder.Add("LayerNormalization", {residual_, gain, offset}, attributes)->producer();
    const OpName op = op::SkipLayerNorm::kInfo.name;
    const std::vector inputs = {residual_, branch_, gain, offset};
    return with_sum ? &builder.AddNode(op, inputs, attributes, {true, false, false, true})
                    : &builder.AddNode(op, inputs, attributes, {true});
  }

  // The block's result stays in `branch_`, because the next norm's operator also does the addition.
  template <typename Part>
  void AddBlock(const Block<Part>& block, int64_t layer) {
    const std::string_view name =
        std::visit([](const auto& part) { return part.kScope; }, block.part);
    const std::string scope = StrCat("layers.", layer, "/", name);
    Value* x = NormOfResidual(At(scope + "_norm"), *block.input_norm);
    x = std::visit([&](const auto& part) { return AddPart(At(scope), x, part, layer); },
                   block.part);
    GraphBuilder result = At(scope + "_result");
    if (block.output_norm)
      x = AddRmsNorm(result, x, result.Constant("weight", *block.output_norm), epsilon());
    branch_ = Times(result, x, decoder_.residual_multiplier);
  }

  // Whether the model has a RoPE that GroupQueryAttention can apply itself: it rotates only
  // multiples of 16 elements.
  bool AttentionRotates() const {
    const auto fits = [](const Rope& rope) { return rope.frequencies.size() % 8 == 0; };
    return !decoder_.ropes.empty() && sizes_.head_size % 16 == 0 &&
           std::ranges::all_of(decoder_.ropes, fits);
  }

  // For LongRoPE, an If picks the tables by the length of the sequence.
  Tables TablesOf(const Rope& rope) {
    const auto scale = static_cast<float>(rope.scale);
    if (rope.long_frequencies.empty() || rope.longest_short >= sizes_.context) {
      const auto [cos, sin] = MakeRotaryTables(rope.frequencies, scale, sizes_.context, kFloat);
      return {Constant("cos_cache", cos), Constant("sin_cache", sin)};
    }
    GraphBuilder builder = At("rotary");
    Node& choice = builder.AddNode(
        {"", "If"},
        {builder.Add("Greater", {lengths_.wide_total, builder.Integer(rope.longest_short)})}, {},
        {true, true});
    for (const bool is_long : {true, false}) {
      const auto [cos, sin] =
          MakeRotaryTables(is_long ? rope.long_frequencies : rope.frequencies, scale,
                           is_long ? sizes_.context : rope.longest_short, kFloat);
      Graph* body = choice.AddBody();
      GraphBuilder branch(model_, body->return_node(),
                          is_long ? "/model/rotary/long" : "/model/rotary/short");
      for (const Tensor& table : {cos, sin})
        body->AddOutput(*branch.Add("Constant", {}, {{"value", table}}));
      choice.attributes.Set(is_long ? "then_branch" : "else_branch", body);
    }
    for (Value* table : choice.outputs())
      table->type = {kFloat, Shape{{}, std::ssize(rope.frequencies)}};
    return {choice.output(0), choice.output(1)};
  }

  // Projects, normalizes and rotates the queries or the keys. `letter` is "q" or "k".
  Value* QueriesOrKeys(const GraphBuilder& attention, const std::string& letter, Value* x,
                       const Linear& linear, const NormGain& gain, int64_t heads, int rope) {
    x = Project(attention.Within(letter + "_proj"), x, linear);
    if (gain) {
      GraphBuilder norm = attention.Within(letter + "_norm");
      x = AddNormOfEachHead(norm, x, heads, norm.Constant("weight", *gain), epsilon());
    }
    if (!positions_ || tables_.empty()) return x;
    const auto [cos, sin] = tables_[rope];
    return attention.Within(letter + "_rotary")
        .Add(op::Rotary::kInfo.name, {x, positions_, cos, sin},
             {{"num_heads", heads}, {"rotary_embedding_dim", 2 * cos->type.dim(1).size()}});
  }

  Value* AddPart(GraphBuilder builder, Value* x, const SelfAttention& attention, int64_t layer) {
    std::vector inputs = {QueriesOrKeys(builder, "q", x, attention.query, attention.query_norm,
                                        sizes_.heads, attention.rope),
                          QueriesOrKeys(builder, "k", x, attention.key, attention.key_norm,
                                        sizes_.kv_heads, attention.rope),
                          Project(builder.Within("v_proj"), x, attention.value)};
    const Type cache{kFloat, Shape{batch_, sizes_.kv_heads, Dim::Symbol("past_sequence_length"),
                                   sizes_.head_size}};
    for (const char* half : {".key", ".value"})
      inputs.push_back(graph().AddInput(StrCat("past_key_values.", layer, half), cache));
    inputs.insert(inputs.end(), {lengths_.last, lengths_.total});
    if (!positions_)
      inputs.insert(inputs.end(), tables_[attention.rope].begin(), tables_[attention.rope].end());
    const Node& gqa =
        builder.AddNode(op::Gqa::kInfo.name, inputs,
                        {{"num_heads", sizes_.heads},
                         {"kv_num_heads", sizes_.kv_heads},
                         {"scale", static_cast<float>(attention.scale)},
                         {"local_window_size", attention.window > 0 ? attention.window : -1},
                         {"softcap", static_cast<float>(attention.score_cap)},
                         {"do_rotary", positions_ ? 0 : 1},
                         {"rotary_interleaved", 0}},
                        {true, true, true});
    for (const int slot : {op::Gqa::kPresentKey, op::Gqa::kPresentValue}) {
      gqa.output(slot)->type = cache.WithDim(2, total_);
      presents_.emplace_back(
          StrCat("present.", layer, slot == op::Gqa::kPresentKey ? ".key" : ".value"),
          gqa.output(slot));
    }
    return Project(builder.Within("o_proj"), gqa.output(), attention.output);
  }

  static Value* Activate(GraphBuilder& builder, Value* x, Activation activation) {
    if (activation == Activation::kSilu)
      return builder.Add("Mul", {x, builder.Add("Sigmoid", {x})});
    const std::string approximation = activation == Activation::kTanhGelu ? "tanh" : "none";
    return builder.Add("Gelu", {x}, {{"approximate", approximation}});
  }

  Value* AddPart(GraphBuilder builder, Value* x, const GatedMlp& mlp, int64_t /*layer*/) {
    Value* gate = Project(builder.Within("gate_proj"), x, mlp.gate);
    Value* up = Project(builder.Within("up_proj"), x, mlp.up);
    Value* gated = builder.Add("Mul", {Activate(builder, gate, mlp.activation), up});
    return Project(builder.Within("down_proj"), gated, mlp.down);
  }

  Value* AddPart(GraphBuilder builder, Value* x, const PlainMlp& mlp, int64_t /*layer*/) {
    Value* up = Project(builder.Within("up_proj"), x, mlp.up);
    return Project(builder.Within("down_proj"), Activate(builder, up, mlp.activation), mlp.down);
  }

  Value* Head() {
    Value* x = NormOfResidual(At("norm"), *decoder_.final_norm, true);
    GraphBuilder builder(model_, graph().return_node(), "/lm_head");
    Value* logits = Times(builder, Project(builder, x, decoder_.head), 1 / decoder_.logit_divisor);
    if (decoder_.logit_cap == 0) return logits;
    Value* cap = builder.Scalar(kFloat, static_cast<float>(decoder_.logit_cap));
    return builder.Add("Mul", {builder.Add("Tanh", {builder.Add("Div", {logits, cap})}), cap});
  }

  const Decoder& decoder_;
  const DecoderSizes& sizes_;
  const Dim batch_ = Dim::Symbol("batch_size");
  const Dim length_ = Dim::Symbol("sequence_length");
  const Dim total_ = Dim::Symbol("total_sequence_length");
  Model model_;
  // The input position_ids. Null if GroupQueryAttention applies the RoPE and counts positions
  // itself.
  Value* positions_ = nullptr;
  CacheLengths lengths_ = {};
  // One entry for each of Decoder::ropes.
  std::vector<Tables> tables_;
  Value* residual_ = nullptr;
  // The last block's result, not yet added to `residual_`. Null before the first block.
  Value* branch_ = nullptr;
  // The updated KV caches with their output names. They are published after the logits.
  std::vector<std::pair<std::string, Value*>> presents_;
};

}  // namespace

Model BuildDecoderGraph(const Decoder& decoder) { return DecoderGraph(decoder).Build(); }

}  // namespace npuc
