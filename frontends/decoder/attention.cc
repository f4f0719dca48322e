#include "frontends/decoder/attention.h"

#include <algorithm>
#include <cmath>

#include "ir/ops.h"
#include "weights/views/rotary_table.h"

namespace npuc {
namespace {

using op::Gqa;

// GroupQueryAttention rotates only multiples of 16 elements.
bool FitsAttention(const Rope& rope, int64_t head_size) {
  const auto pairs = std::ssize(rope.frequencies);
  return head_size % 16 == 0 && pairs % 8 == 0 && 2 * pairs <= head_size;
}

}  // namespace

AttentionBuilder::AttentionBuilder(DecoderBuilder& model, const Type& tokens)
    : model_(model), decoder_(model.decoder) {
  Graph& graph = model.graph();
  Value* mask = AddInput(graph, {Port::kMask}, tokens.WithDim(1, total_));
  const auto rotates_outside = [&](const Decoder::Layer& layer) {
    return layer.attention() && RotatesOutside(*layer.attention());
  };
  const auto& growth = decoder_.query_growth;
  const bool grows = growth && growth->period < decoder_.sizes.context;
  if (decoder_.positions || grows || std::ranges::any_of(decoder_.layers, rotates_outside))
    positions_ = AddInput(graph, {Port::kPositions}, tokens);
  lengths_ = CacheLengths::OfMask(model.At("lengths"), mask);
  for (const Rope& rope : decoder_.ropes) tables_.push_back(TablesOf(rope));
  if (grows) query_factors_ = QueryFactors(*growth);
}

bool AttentionBuilder::RotatesOutside(const SelfAttention& attention) const {
  return attention.rope && (attention.norms == QkNorms::kEachHeadAfterRotation ||
                            !FitsAttention(decoder_.ropes[*attention.rope], attention.head_size));
}

// For LongRoPE, an If picks the tables by the length of the sequence.
AttentionBuilder::Tables AttentionBuilder::TablesOf(const Rope& rope) {
  const auto scale = static_cast<float>(rope.scale);
  if (rope.long_frequencies.empty() || rope.longest_short >= decoder_.sizes.context) {
    const auto [cos, sin] =
        MakeRotaryTables(rope.frequencies, scale, decoder_.sizes.context, DecoderBuilder::kFloat);
    return {model_.Constant("cos_cache", cos), model_.Constant("sin_cache", sin)};
  }
  GraphBuilder builder = model_.At("rotary");
  Node& choice = builder.AddNode(
      {"", "If"},
      {builder.Add("Greater", {lengths_.wide_total, builder.Integer(rope.longest_short)})}, {},
      {true, true});
  for (const bool is_long : {true, false}) {
    const auto [cos, sin] = MakeRotaryTables(
        is_long ? rope.long_frequencies : rope.frequencies, scale,
        is_long ? decoder_.sizes.context : rope.longest_short, DecoderBuilder::kFloat);
    Graph* body = choice.AddBody();
    GraphBuilder branch(builder.model(), body->return_node(),
                        is_long ? "/model/rotary/long" : "/model/rotary/short");
    for (const Tensor& table : {cos, sin})
      body->AddOutput(*branch.Add("Constant", {}, {{"value", table}}));
    choice.attributes.Set(is_long ? "then_branch" : "else_branch", body);
  }
  for (Value* table : choice.outputs())
    table->type = {DecoderBuilder::kFloat, Shape{{}, std::ssize(rope.frequencies)}};
  return {choice.output(0), choice.output(1)};
}

Value* AttentionBuilder::QueryFactors(const Decoder::QueryGrowth& growth) {
  std::vector<float> factors(decoder_.sizes.context);
  for (int64_t position = 0; position < std::ssize(factors); ++position) {
    const int64_t periods = position / growth.period;
    factors[position] = static_cast<float>(1 + growth.beta * std::log1p(periods));
  }
  GraphBuilder builder = model_.At("query_growth");
  return builder.Add(
      "Gather", {builder.Constant("factors", Tensor::FromFloats(DecoderBuilder::kFloat,
                                                                {std::ssize(factors), 1}, factors)),
                 positions_});
}

// Normalizes and rotates the queries or the keys. `letter` is "q" or "k".
Value* AttentionBuilder::Prepare(const GraphBuilder& builder, const std::string& letter, Value* x,
                                 const NormGain& gain, int64_t heads,
                                 const SelfAttention& attention) {
  const auto normalize = [&](Value* rows) {
    GraphBuilder norm = builder.Within(letter + "_norm");
    Value* weight = norm.Constant("weight", *gain);
    return attention.norms == QkNorms::kAllHeadsAtOnce
               ? AddRmsNorm(norm, rows, weight, model_.epsilon())
               : AddNormOfEachHead(norm, rows, heads, weight, model_.epsilon());
  };
  const bool is_norm_last = attention.norms == QkNorms::kEachHeadAfterRotation;
  if (gain && !is_norm_last) x = normalize(x);
  if (RotatesOutside(attention)) {
    const auto [cos, sin] = tables_[*attention.rope];
    x = builder.Within(letter + "_rotary")
            .Add(op::Rotary::kInfo.name, {x, positions_, cos, sin},
                 {{"num_heads", heads}, {"rotary_embedding_dim", 2 * cos->type.dim(1).size()}});
  }
  return gain && is_norm_last ? normalize(x) : x;
}

AttentionBuilder::Memory AttentionBuilder::Remember(const GraphBuilder& builder, Value* x,
                                                    const SelfAttention& attention, int64_t layer) {
  Value* projected = model_.Project(builder.Within("k_proj"), x, attention.key);
  Value* keys = Prepare(builder, "k", projected, attention.key_norm, attention.kv_heads, attention);
  Value* values = attention.values_are_keys
                      ? projected
                      : model_.Project(builder.Within("v_proj"), x, attention.value);
  if (attention.normalizes_values) {
    GraphBuilder norm = builder.Within("v_norm");
    values =
        AddNormOfEachHead(norm, values, attention.kv_heads,
                          DecoderBuilder::EvenGain(norm, attention.head_size), model_.epsilon());
  }
  const Shape cache = {attention.kv_heads, Dim::Symbol("past_sequence_length"),
                       attention.head_size};
  return memories_[layer] = {keys, values, model_.AddState(StateKind::kKeys, layer, cache),
                             model_.AddState(StateKind::kValues, layer, cache)};
}

Value* AttentionBuilder::Add(GraphBuilder builder, Value* x, const SelfAttention& attention,
                             int64_t layer) {
  const int64_t heads = decoder_.sizes.heads;
  Value* queries =
      Prepare(builder, "q", model_.Project(builder.Within("q_proj"), x, attention.query),
              attention.query_norm, heads, attention);
  if (query_factors_) queries = builder.Add("Mul", {queries, query_factors_});
  // A layer that shares a cache appends the source layer's new keys to that layer's past, and drops
  // the result.
  const Memory memory = attention.kv_source_layer ? memories_.at(*attention.kv_source_layer)
                                                  : Remember(builder, x, attention, layer);
  std::vector inputs = {queries,   memory[0],     memory[1],     memory[2],
                        memory[3], lengths_.last, lengths_.total};
  // AMD's attention does not load without tables, even if it does not rotate.
  const int rope = attention.rope.value_or(0);
  if (!tables_.empty() && FitsAttention(decoder_.ropes[rope], attention.head_size))
    inputs.insert(inputs.end(), tables_[rope].begin(), tables_[rope].end());
  if (attention.sinks) {
    inputs.resize(Gqa::kHeadSink);
    inputs.push_back(builder.Constant("sinks", *attention.sinks));
  }
  const Node& gqa =
      builder.AddNode(Gqa::kInfo.name, inputs,
                      {{"num_heads", heads},
                       {"kv_num_heads", attention.kv_heads},
                       {"scale", static_cast<float>(attention.scale)},
                       {"local_window_size", attention.window > 0 ? attention.window : -1},
                       {"softcap", static_cast<float>(attention.score_cap)},
                       {"do_rotary", attention.rope && !RotatesOutside(attention) ? 1 : 0},
                       {"rotary_interleaved", 0}},
                      {true, true, true});
  for (const int half : {0, 1}) {
    Value* present = PresentOf(gqa, half);
    present->type = memory[2]->type.WithDim(2, total_);
    if (!attention.kv_source_layer) model_.UpdateState(*memory[2 + half], present);
  }
  Value* result = gqa.output();
  if (attention.gate) {
    GraphBuilder gate = builder.Within("gate_proj");
    Value* factors = gate.Add("Sigmoid", {model_.Project(gate, x, *attention.gate)});
    if (attention.gate_kind == AttentionGate::kEachHead) {
      Ints owners(heads * attention.head_size);
      for (int64_t i = 0; i < std::ssize(owners); ++i) owners[i] = i / attention.head_size;
      factors = gate.Add("Gather", {factors, gate.Integers(owners)}, {{"axis", 2}});
    }
    result = gate.Add("Mul", {result, factors});
  }
  return model_.Project(builder.Within("o_proj"), result, attention.output);
}

}  // namespace npuc
