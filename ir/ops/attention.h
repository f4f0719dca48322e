// Attention, and the rotation of its queries and keys.
#pragma once

#include "ir/op_info.h"

namespace npuc::op {

struct Rotary : OpView {
  static ResultTypes Infer(const Node& node);
  static constexpr OpInfo kInfo{.name = {kMicrosoft, "RotaryEmbedding"},
                                .inputs = {"input", "position ids", "cos", "sin"},
                                .attributes = {"interleaved", "num_heads", "rotary_embedding_dim",
                                               "scale", "is_packed_batching"},
                                .infer = Infer};
  using OpView::OpView;
  Value* positions() const { return input(1); }
  Value* cos() const { return input(2); }
  Value* sin() const { return input(3); }
  int64_t interleaved() const { return attributes().Int("interleaved"); }
  int64_t num_heads() const { return attributes().Int("num_heads"); }
  // 0 stands for the whole head.
  int64_t rotary_dim() const { return attributes().Int("rotary_embedding_dim"); }
};

// Also a view of a target's attention whose inputs start alike; see OpInfo::present_key.
struct Gqa : OpView {
  static ResultTypes Infer(const Node& node);
  static constexpr OpInfo kInfo{
      .name = {kMicrosoft, "GroupQueryAttention"},
      .inputs = {"query", "key", "value", "past key", "past value", "seqlens_k", "total length",
                 "cos", "sin", "position ids", "attention bias", "head sink", "key scale",
                 "value scale", "query norm", "key norm"},
      .attributes = {"num_heads", "kv_num_heads", "scale", "softcap", "do_rotary",
                     "rotary_interleaved", "rotary_embedding_dim", "local_window_size"},
      .infer = Infer,
      .is_attention = true,
      .present_key = 1};
  enum Slot : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kKeyLengths,
    kTotalLength,
    kCos,
    kSin,
    kPositionIds,
    kAttentionBias,
    kHeadSink,
    kSlots,
  };
  static constexpr int kPresentKey = 1;
  static constexpr int kPresentValue = 2;

  using OpView::input;
  using OpView::OpView;
  // Whether input 0 holds Q, K and V side by side.
  bool is_packed() const { return !input(kKey); }
  // Whether its past is another layer's present.
  bool borrows_cache() const;
  // Whether it repeats another layer's update of that layer's cache, and drops the result.
  bool shares_cache() const;
  // Runtimes differ on a window of 0, a negative softcap, and flags other than 0 and 1.
  bool has_agreed_meaning() const;
  bool rotates() const { return attributes().Int("do_rotary") != 0; }
  int64_t num_heads() const { return attributes().Int("num_heads"); }
  int64_t kv_num_heads() const { return attributes().Int("kv_num_heads"); }
  // From the width of the query, or else from the cache. Negative if neither is static.
  int64_t head_size() const;
  float scale() const;
  // The scale as a multiple of the usual 1 / sqrt(head size). Exactly 1 if only rounding differs.
  float relative_scale() const;
  // How many leading elements of each head rotate, given that any do.
  int64_t rotary_dim() const;
};

// Softmax(scale * query key^T + bias) value, with no cache. The first three operands and the result
// are [batch, heads, tokens, head size], and the bias broadcasts to the scores.
struct ScaledAttention : OpView {
  static ResultTypes Infer(const Node& node);
  static std::vector<Value*> Expand(const Node& node, GraphBuilder& builder);
  static constexpr OpInfo kInfo{.name = {kLayerDomain, "ScaledAttention"},
                                .inputs = {"query", "key", "value", "bias"},
                                .attributes = {"scale"},
                                .infer = Infer,
                                .expand = Expand,
                                .is_attention = true};

  using OpView::OpView;
  float scale() const { return attributes().Float("scale", 1); }
};

struct MultiHeadAttention : OpView {
  static ResultTypes Infer(const Node& node);
  static constexpr OpInfo kInfo{.name = {kMicrosoft, "MultiHeadAttention"},
                                .inputs = {"query", "key", "value"},
                                .infer = Infer,
                                .is_attention = true};
  using OpView::OpView;
};

struct Attention : OpView {
  static constexpr OpInfo kInfo{
      .name = {"", "Attention"}, .inputs = {"query", "key", "value"}, .is_attention = true};
  using OpView::OpView;
};

}  // namespace npuc::op
