// Typed views of the stock operators that passes reason about. A view owns its operator's operand
// order and defaults, and is as cheap as the pointer that it wraps.
#pragma once

#include <array>

#include "ir/graph.h"

namespace npuc {

inline constexpr std::string_view kMicrosoft = "com.microsoft";

// What a view understands of its operator. A fusion declines a node with any other attribute.
struct OpInfo {
  OpName name;
  std::array<std::string_view, 16> inputs = {};
  std::array<std::string_view, 12> attributes = {};
  // Whether the first two inputs may be swapped.
  bool commutes = false;
};

class OpView {
 public:
  explicit OpView(const Node& node) : node_(&node) {}

  const Node& node() const { return *node_; }
  Value* x() const { return input(0); }
  Value* y() const { return node_->output(0); }

 protected:
  Value* input(int slot) const { return node_->input(slot); }
  const Attributes& attributes() const { return node_->attributes; }

 private:
  const Node* node_;
};

// The view of `node` if it is that operator.
template <typename View>
std::optional<View> As(const Node* node) {
  return node && node->Is(View::kInfo.name) ? std::optional(View(*node)) : std::nullopt;
}

// A block-quantized weight matrix among a node's operands, with its sizes in attributes that share
// a prefix or a suffix. Fused operators hold several.
struct Projection {
  struct Layout {
    // The scales follow the weights.
    int weights;
    int zero_points;
    // Negative if it cannot have one.
    int bias = -1;
    std::string_view prefix = {};
    // Only a mixture of experts has one.
    std::string_view suffix = {};
  };

  const Node* node;
  Layout layout;

  Value* weights() const { return node->input(layout.weights); }
  Value* scales() const { return node->input(layout.weights + 1); }
  Value* zero_points() const { return node->input(layout.zero_points); }
  Value* bias() const { return layout.bias < 0 ? nullptr : node->input(layout.bias); }
  // Those that are absent are null.
  std::array<Value*, 4> operands() const { return {weights(), scales(), zero_points(), bias()}; }
  // The slots of those that are present.
  std::vector<int> slots() const;

  std::string AttributeName(std::string_view name) const;
  int64_t attribute(std::string_view name, int64_t fallback = 0) const {
    return node->attributes.Int(AttributeName(name), fallback);
  }
  // Experts have one matrix each, all alike.
  bool is_of_experts() const { return !layout.suffix.empty(); }
  int64_t count() const { return is_of_experts() ? node->attributes.Int("num_experts") : 1; }
  int64_t k() const { return attribute("K"); }
  int64_t n() const { return attribute("N"); }
  int64_t bits() const { return attribute("bits", 4); }
  int64_t block_size() const { return attribute("block_size"); }
  int64_t blocks() const { return CeilDiv(k(), block_size()); }
  // Each column's zero points are padded to a whole byte.
  int64_t zero_point_row_bytes() const { return CeilDiv(blocks() * bits(), 8); }
  // A byte full of the zero point that applies when none is given, 2^(bits - 1).
  uint8_t default_zero_points() const { return bits() == 8 ? 0x80 : bits() == 4 ? 0x88 : 0xAA; }
  bool HasNonZeroBias() const;
};

namespace op {

struct Add : OpView {
  static constexpr OpInfo kInfo{{"", "Add"}, {"A", "B"}, {}, true};
  using OpView::OpView;
};

struct Mul : OpView {
  static constexpr OpInfo kInfo{{"", "Mul"}, {"A", "B"}, {}, true};
  using OpView::OpView;
};

struct Sigmoid : OpView {
  static constexpr OpInfo kInfo{{"", "Sigmoid"}, {"input"}};
  using OpView::OpView;
};

struct Gelu : OpView {
  static constexpr OpInfo kInfo{{"", "Gelu"}, {"input"}, {"approximate"}};
  using OpView::OpView;
  bool is_tanh() const { return attributes().String("approximate") == "tanh"; }
};

struct Cast : OpView {
  static constexpr OpInfo kInfo{{"", "Cast"}, {"input"}, {"to", "saturate", "round_mode"}};
  using OpView::OpView;
};

struct MatMul : OpView {
  static constexpr OpInfo kInfo{{"", "MatMul"}, {"A", "B"}};
  using OpView::OpView;
  Value* weights() const { return input(1); }
};

struct Transpose : OpView {
  static constexpr OpInfo kInfo{{"", "Transpose"}, {"data"}, {"perm"}};
  using OpView::OpView;
  // For each axis of the result, the input's. Empty if that is no permutation of `rank` axes.
  Ints permutation(int rank) const;
  bool transposes_matrix() const { return permutation(2) == Ints{1, 0}; }
};

struct Dequantize : OpView {
  static constexpr OpInfo kInfo{
      {"", "DequantizeLinear"}, {"weights", "scales", "zero points"}, {"axis", "block_size"}};
  using OpView::input;
  using OpView::OpView;
  int64_t block_size() const { return attributes().Int("block_size"); }
  // Of a matrix.
  int axis() const { return attributes().Int("axis", 1) % 2 == 0 ? 0 : 1; }
};

struct Concat : OpView {
  static constexpr OpInfo kInfo{{"", "Concat"}, {}, {"axis"}};
  using OpView::OpView;
};

struct Reshape : OpView {
  static constexpr OpInfo kInfo{{"", "Reshape"}, {"data", "shape"}, {"allowzero"}};
  using OpView::OpView;
  Value* shape() const { return input(1); }
  // Nothing unless the shape is constant, with 0 meaning "as in the input".
  std::optional<Ints> target() const;
};

struct FastGelu : OpView {
  static constexpr OpInfo kInfo{{kMicrosoft, "FastGelu"}, {"input", "bias"}};
  using OpView::OpView;
};

struct BiasGelu : OpView {
  static constexpr OpInfo kInfo{{kMicrosoft, "BiasGelu"}, {"input", "bias"}};
  using OpView::OpView;
};

struct QuickGelu : OpView {
  static constexpr OpInfo kInfo{{kMicrosoft, "QuickGelu"}, {"input"}, {"alpha"}};
  using OpView::OpView;
  float alpha() const { return attributes().Float("alpha", 1.702F); }
};

// Not an ONNX operator, though ONNX Runtime has it in the default domain.
struct RmsNorm : OpView {
  static constexpr OpInfo kInfo{
      {"", "SimplifiedLayerNormalization"}, {"input", "gain"}, {"epsilon", "axis", "stash_type"}};
  using OpView::OpView;
  Value* gain() const { return input(1); }
  float epsilon() const { return attributes().Float("epsilon", 1e-5F); }
  bool is_over_last_axis() const;
};

// sum = x + skip;  y = RmsNorm(sum)
struct SkipRmsNorm : OpView {
  static constexpr OpInfo kInfo{{kMicrosoft, "SkipSimplifiedLayerNormalization"},
                                {"input", "skip", "gain", "bias"},
                                {"epsilon"},
                                true};
  static constexpr int kSum = 3;
  using OpView::OpView;
  Value* skip() const { return input(1); }
  Value* gain() const { return input(2); }
  float epsilon() const { return attributes().Float("epsilon", 1e-12F); }
};

struct MatMulNBits : OpView {
  static constexpr OpInfo kInfo{{kMicrosoft, "MatMulNBits"},
                                {"input", "weights", "scales", "zero points", "g_idx", "bias"},
                                {"K", "N", "bits", "block_size", "accuracy_level"}};
  enum Slot : uint8_t { kInput, kWeights, kScales, kZeroPoints, kGroupIndex, kBias, kSlots };
  using OpView::OpView;
  Projection projection() const { return {&node(), {kWeights, kZeroPoints, kBias}}; }
  Value* group_index() const { return input(kGroupIndex); }
};

struct Rotary : OpView {
  static constexpr OpInfo kInfo{
      {kMicrosoft, "RotaryEmbedding"},
      {"input", "position ids", "cos", "sin"},
      {"interleaved", "num_heads", "rotary_embedding_dim", "scale", "is_packed_batching"}};
  using OpView::OpView;
  Value* positions() const { return input(1); }
  Value* cos() const { return input(2); }
  Value* sin() const { return input(3); }
  int64_t interleaved() const { return attributes().Int("interleaved"); }
  int64_t num_heads() const { return attributes().Int("num_heads"); }
  // 0 stands for the whole head.
  int64_t rotary_dim() const { return attributes().Int("rotary_embedding_dim"); }
};

// Also a view of GQO, whose inputs start alike.
struct Gqa : OpView {
  static constexpr OpInfo kInfo{
      {kMicrosoft, "GroupQueryAttention"},
      {"query", "key", "value", "past key", "past value", "seqlens_k", "total length", "cos", "sin",
       "position ids", "attention bias", "head sink", "key scale", "value scale", "query norm",
       "key norm"},
      {"num_heads", "kv_num_heads", "scale", "softcap", "do_rotary", "rotary_interleaved",
       "rotary_embedding_dim", "local_window_size"}};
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

// A mixture of experts with two quantized layers each.
struct QMoE : OpView {
  static constexpr OpInfo kInfo{
      {kMicrosoft, "QMoE"},
      {"input", "router values", "FC1 weights", "FC1 scales", "FC1 bias", "FC2 weights",
       "FC2 scales", "FC2 bias", "FC3 weights", "FC3 scales", "FC3 bias", "FC1 zero points",
       "FC2 zero points", "FC3 zero points"},
      {"activation_type", "activation_alpha", "activation_beta", "swiglu_fusion", "swiglu_limit",
       "k", "normalize_routing_weights", "use_sparse_mixer", "expert_weight_bits", "block_size"}};
  enum Slot : uint8_t { kWeights = 2, kThirdWeights = 8, kZeroPoints = 11, kSlots = 14 };
  struct Sizes {
    int64_t k;
    int64_t n;
    int64_t block_size;
  };

  using OpView::input;
  using OpView::OpView;
  Value* router() const { return input(1); }
  // Only for the operands of layer `fc`, 0 or 1. Its sizes are in no attributes.
  Projection operands(int fc) const {
    return {&node(), {kWeights + 3 * fc, kZeroPoints + fc, kWeights + 3 * fc + 2}};
  }
  int64_t bits() const { return attributes().Int("expert_weight_bits", 4); }
  // These are negative where the weights' shape is not known.
  int64_t count() const { return input(kWeights)->type.dim(0).size(); }
  Sizes sizes(int fc) const;
};

}  // namespace op

// Whether the node computes attention in one piece, be it stock or fused.
bool IsAttention(const Node& node);

// Whether every KV cache is read only by attention that appends in place, so that past and present
// can share one buffer.
bool CanShareCacheBuffers(const Graph& graph);

// Whether the node is a Cast or a CastAvx.
bool IsCast(const Node& node);

// The graph input that `value` is, or is converted from. Null if there is none.
const Value* InputBehindCasts(const Value* value);
// The graph output that `value` is, or is converted to.
const Value* OutputBehindCasts(const Value* value);

// The value of a floating-point constant that has one element.
std::optional<float> ScalarOf(const Value* value);

// The number of elements in the constant matrices that the node multiplies by.
int64_t MatMulWeightCount(const Node& node);

}  // namespace npuc
