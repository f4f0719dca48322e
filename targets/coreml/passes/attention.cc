// In both forms, the queries of one KV head are the rows of one product, so no key is repeated.
// Queries are scaled first, which keeps the products small.
#include "targets/coreml/passes/attention.h"

#include <map>
#include <numeric>

#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/stateful/names.h"

namespace npuc::coreml {
namespace {

using op::Gqa;

// From scores to the shares of the keys: softcap, mask, window and softmax.
class Masking {
 public:
  // `mask` is [..., tokens, length].
  Masking(mil::Builder& builder, Value* positions, Value* mask)
      : builder_(builder), positions_(positions), mask_(mask) {}

  Value* Shares(const Gqa& gqa, Value* scores) {
    const Attributes& given = gqa.node().attributes;
    if (const float cap = given.Float("softcap"); cap > 0) {
      Value* limit = builder_.Scalar(cap);
      scores = builder_.Add(
          "mul", {builder_.Add("tanh", {builder_.Add("real_div", {scores, limit})}), limit});
    }
    Value* mask = MaskFor(given.Int("local_window_size", -1));
    return builder_.Add("softmax", {builder_.Add("add", {scores, mask})}, {{"axis", -1}});
  }

 private:
  Value* MaskFor(int64_t window) {
    const int64_t length = mask_->type.dim(-1).size();
    if (window <= 0 || window >= length) return mask_;
    Value*& mask = window_masks_[window];
    if (mask) return mask;
    // For each key, the first position that no longer sees it.
    Ints expiry(length);
    std::iota(expiry.begin(), expiry.end(), window);
    Value* column = positions_->type.dim(0) == 1 ? positions_ : builder_.AppendAxis(positions_);
    Value* is_past = builder_.Add("less_equal", {builder_.Integers("expiry", expiry), column});
    return mask = builder_.Add("select", {is_past, builder_.Scalar(mil::kMasked), mask_});
  }

  mil::Builder& builder_;
  Value* positions_;
  Value* mask_;
  std::map<int64_t, Value*> window_masks_;
};

class Copying final : public Attender {
 public:
  Copying(mil::Builder& builder, int64_t length)
      : builder_(builder),
        length_(length),
        position_(builder.Input(mil::kPosition, {1}, DType::kInt32)),
        masking_(builder, position_, builder.Input(mil::kPaddingMask, {1, length})),
        update_mask_(builder.Input(mil::kUpdateMask, {1, length})) {}

  Value* positions() const override { return position_; }

  StatusOr<Result> Attend(const Gqa& gqa, const std::array<Value*, 3>& qkv) override {
    const int64_t heads = gqa.kv_num_heads();
    const int64_t size = gqa.head_size();
    const std::array caches = {Updated(heads * size, qkv[1]), Updated(heads * size, qkv[2])};
    const auto by_head = [&](Value* cache) {
      return builder_.Reshape(cache, {1, heads, size, length_});
    };
    Value* queries =
        builder_.Add("mul", {builder_.Reshape(qkv[0], {1, heads, gqa.num_heads() / heads, size}),
                             builder_.Scalar(gqa.scale())});
    Value* shares = masking_.Shares(gqa, builder_.MatMul(queries, by_head(caches[0]), false));
    Value* mixed = builder_.MatMul(shares, by_head(caches[1]), true);
    return Result{builder_.Reshape(mixed, {1, 1, gqa.num_heads() * size}), caches};
  }

 private:
  Value* Updated(int64_t channels, Value* entry) {
    Value* cache = builder_.Input("layer_cache", {1, channels, 1, length_});
    if (!keep_mask_) keep_mask_ = builder_.Add("sub", {builder_.Scalar(1), update_mask_});
    Value* column = builder_.Reshape(entry, {1, channels, 1, 1});
    return builder_.Add("add", {builder_.Add("mul", {cache, keep_mask_}),
                                builder_.Add("mul", {column, update_mask_})});
  }

  mil::Builder& builder_;
  int64_t length_;
  Value* position_;
  Masking masking_;
  Value* update_mask_;
  Value* keep_mask_ = nullptr;
};

class InPlace final : public Attender {
 public:
  InPlace(mil::Builder& builder, int64_t length, int64_t tokens, int64_t layers)
      : builder_(builder),
        length_(length),
        tokens_(tokens),
        layers_(layers),
        positions_(builder.Input(stateful::kPositionIds, {tokens}, DType::kInt32)),
        masking_(builder, positions_, builder.Input(stateful::kCausalMask, {1, 1, tokens, length})),
        first_(builder.Input(stateful::kFirstPosition, {1}, DType::kInt32)) {}

  Value* positions() const override { return positions_; }

  StatusOr<Result> Attend(const Gqa& gqa, const std::array<Value*, 3>& qkv) override {
    const int64_t heads = gqa.num_heads();
    const int64_t kv_heads = gqa.kv_num_heads();
    const int64_t size = gqa.head_size();
    const Ints state = {2 * layers_, kv_heads, length_, size};
    if (layer_ > 0 && state != state_)
      return BadInput("its KV heads differ from the first layer's, and all layers share one state");
    state_ = state;
    const auto by_head = [&](Value* rows, int64_t count) {
      return builder_.SwapMiddleAxes(builder_.Reshape(rows, {1, tokens_, count, size}));
    };
    const Slot keys = Write(layer_, by_head(qkv[1], kv_heads));
    const Slot values = Write(layers_ + layer_, by_head(qkv[2], kv_heads));
    ++layer_;

    const int64_t rows = heads / kv_heads * tokens_;
    Value* queries =
        builder_.Add("mul", {builder_.Reshape(by_head(qkv[0], heads), {1, kv_heads, rows, size}),
                             builder_.Scalar(gqa.scale())});
    Value* scores = builder_.MatMul(queries, keys.content, true);
    Value* shares = masking_.Shares(gqa, builder_.Reshape(scores, {1, heads, tokens_, length_}));
    Value* mixed = builder_.MatMul(builder_.Reshape(shares, {1, kv_heads, rows, length_}),
                                   values.content, false);
    mixed = builder_.SwapMiddleAxes(builder_.Reshape(mixed, {1, heads, tokens_, size}));
    return Result{builder_.Reshape(mixed, {1, tokens_, heads * size}), {keys.state, values.state}};
  }

 private:
  struct Slot {
    Value* state;
    // [1, KV heads, length, head size], with the new entries.
    Value* content;
  };

  // Core ML updates in place only if the write directly follows the update, and if later operators
  // read the state again.
  Slot Write(int64_t slot, Value* entries) {
    const int64_t heads = state_[1];
    const int64_t size = state_[3];
    if (!end_) end_ = builder_.Add("add", {first_, builder_.Integers("tokens", {tokens_})});
    const auto corner = [&](const Ints& before, Value* position, int64_t behind) {
      return builder_.Concat(
          {builder_.Integers("index", before), position, builder_.Integers("index", {behind})}, 0);
    };
    Value* state = builder_.Input("layer_cache", state_);
    Value* before = builder_.Add(mil::kReadState.type, {state});
    Value* begin = corner({slot, 0}, first_, 0);
    Value* end = corner({slot + 1, heads}, end_, size);
    state = builder_.Add(mil::kWriteState.type,
                         {state, builder_.SliceUpdate(before, entries, begin, end)});
    return {state, builder_.Slice(builder_.Add(mil::kReadState.type, {state}), {slot, 0, 0, 0},
                                  {slot + 1, heads, length_, size})};
  }

  mil::Builder& builder_;
  int64_t length_;
  int64_t tokens_;
  int64_t layers_;
  Value* positions_;
  Masking masking_;
  // The first position that the call writes, and the position behind its last.
  Value* first_;
  Value* end_ = nullptr;
  int64_t layer_ = 0;
  Ints state_;
};

}  // namespace

std::unique_ptr<Attender> CopyingAttender(mil::Builder& builder, int64_t length) {
  return std::make_unique<Copying>(builder, length);
}

std::unique_ptr<Attender> StateAttender(mil::Builder& builder, int64_t length, int64_t tokens,
                                        int64_t layers) {
  return std::make_unique<InPlace>(builder, length, tokens, layers);
}

}  // namespace npuc::coreml
