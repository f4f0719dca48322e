// GQA(q, k, v, keys, values), with caches of a fixed length, in plain operators:
//
//   keys'   = ScatterND(keys, places, k)
//   values' = ScatterND(values, places, v)
//   y       = Softmax(scale * q keys'^T + mask) values'
//
// The provider takes its fused attention only if it finds a file in the working directory, so a
// bundle with that operator would load from no other folder.
#include <numeric>

#include "passes/lower/canonical_form.h"
#include "targets/qnn/layout.h"
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

using op::Gqa;

// Far below any score, and still within fp16 when a score is added.
constexpr float kMasked = -30000;

class AttentionWriter {
 public:
  AttentionWriter(PassContext& context, Value* positions)
      : context_(context),
        positions_(positions),
        shared_(context.model(), positions->producer()->next(), "/attention",
                {0, context.pass_name()}) {}

  void Replace(Node& node) {
    const Gqa gqa(node);
    GraphBuilder builder = BuilderAfter(node, context_);
    const int64_t heads = gqa.num_heads();
    const int64_t kv_heads = gqa.kv_num_heads();
    const auto by_head = [&](Value* rows, int64_t count) {
      return builder.Transpose(builder.Reshape(rows, {1, -1, count, gqa.head_size()}),
                               {0, 2, 1, 3});
    };
    // The queries of a KV head are stacked as rows, so that no key is repeated.
    const auto regroup = [&](Value* x, int64_t count) {
      return heads == kv_heads ? x : builder.Reshape(x, {1, count, -1, 0});
    };
    std::array<Value*, 2> caches{};
    for (const int half : {0, 1}) {
      caches[half] = builder.Add("ScatterND", {gqa.input(Gqa::kPastKey + half), Places(kv_heads),
                                               by_head(gqa.input(Gqa::kKey + half), kv_heads)});
    }
    Value* queries =
        builder.Add("Mul", {gqa.x(), builder.Scalar(gqa.x()->type.dtype, gqa.scale())});
    Value* scores = builder.Add("MatMul", {regroup(by_head(queries, heads), kv_heads),
                                           builder.Transpose(caches[0], {0, 1, 3, 2})});
    Value* weights = builder.Add(
        "Softmax", {builder.Add("Add", {regroup(scores, heads), Mask(gqa)})}, {{"axis", -1}});
    Value* mixed = regroup(builder.Add("MatMul", {regroup(weights, kv_heads), caches[1]}), heads);
    Value* rows =
        builder.Reshape(builder.Transpose(mixed, {0, 2, 1, 3}), {1, -1, heads * gqa.head_size()});

    for (const int half : {0, 1}) {
      if (Value* present = PresentOf(node, half)) Graph::Supersede(*present, *caches[half]);
    }
    ReplaceAndSweep(*gqa.y(), *rows);
    context_.Count();
  }

 private:
  // [1, 1, sequence, 1].
  Value* PositionColumn() {
    if (!column_) column_ = shared_.Reshape(positions_, {1, 1, -1, 1});
    return column_;
  }

  // [cache length].
  Value* CachePositions() {
    if (cache_positions_) return cache_positions_;
    Ints positions(context_.contract().max_seq_len);
    std::iota(positions.begin(), positions.end(), 0);
    cache_positions_ = shared_.Integers(positions);
    return Named(cache_positions_, kCachePositionsName);
  }

  // The index (0, head, position) of each new key, as [1, heads, sequence, 3].
  Value* Places(int64_t heads) {
    Value*& places = places_[heads];
    if (places) return places;
    Ints starts;
    for (int64_t head = 0; head < heads; ++head) starts.insert(starts.end(), {0, head, 0});
    places =
        shared_.Add("Add", {shared_.Add("Mul", {PositionColumn(), shared_.Integers({0, 0, 1})}),
                            shared_.Constant("heads", Tensor::FromInts({1, heads, 1, 3}, starts))});
    return Named(places, "cache_places");
  }

  // [1, 1, sequence, cache length]. The padding's keys lie after every real token, and so are
  // masked.
  Value* Mask(const Gqa& gqa) {
    const DType dtype = gqa.x()->type.dtype;
    Value*& mask = masks_[dtype];
    if (mask) return mask;
    mask = shared_.Add("Where", {shared_.Add("Greater", {CachePositions(), PositionColumn()}),
                                 shared_.Scalar(dtype, kMasked), shared_.Scalar(dtype, 0)});
    return Named(mask, "causal_mask");
  }

  Value* Named(Value* value, std::string_view name) const {
    context_.graph().Rename(*value, context_.graph().UniqueValueName(name));
    return value;
  }

  PassContext& context_;
  Value* positions_;
  // For the nodes that all layers share.
  GraphBuilder shared_;
  Value* column_ = nullptr;
  Value* cache_positions_ = nullptr;
  std::map<int64_t, Value*> places_;
  std::map<DType, Value*> masks_;
};

Status WritePlainAttention(PassContext& context) {
  const std::vector<Node*> nodes = context.graph().nodes();
  const auto counter = std::ranges::find_if(nodes, [](const Node* node) {
    return node->output() && node->output()->name() == kTokenPositionsName;
  });
  AttentionWriter writer(context, (*counter)->output());
  for (Node* node : AttentionsOf(context.graph())) {
    if (const Refusal refusal = context.device().Refuse(*node)) {
      context.Miss(*node, *refusal);
    } else {
      writer.Replace(*node);
    }
  }
  return OkStatus();
}

const Registered kPass({std::string(kPlainAttention),
                        "For qnn: spells attention and its cache's update in plain operators",
                        {{"", WritePlainAttention}},
                        npuc::Stage::kFixed});

}  // namespace

}  // namespace npuc::qnn
