#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "targets/ryzenai/op_library/attention.h"
#include "targets/ryzenai/op_library/fused_operator.h"
#include "targets/ryzenai/op_library/operators.h"
#include "targets/ryzenai/op_library/runtime_options.h"

namespace npuc::ops {
namespace {

enum Input : uint8_t {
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
  kSinks,
  kWeights,
  kPacked = 16,
};
enum Output : uint8_t { kPresentKey, kPresentValue, kProjected };

size_t Count(const NodeInfo& node, const std::string& attribute) {
  const int64_t count = node.Int(attribute);
  Require(count > 0 && count <= 1 << 20, attribute + " is out of range");
  return count;
}

Rows Columns(const Rows& x, size_t first, size_t width) {
  Rows part(x.count(), width);
  for (size_t row = 0; row < x.count(); ++row) std::copy_n(x[row] + first, width, part[row]);
  return part;
}

class Gqo final : public FusedOperator {
 public:
  explicit Gqo(const NodeInfo& node)
      : FusedOperator(node, {CastRule::kIndices, {0}, {0, 1, 2}, {12, 13, 14, 15}, {kPacked}}),
        projection_(Matrix::Of(node, "o_proj_")),
        sizes_{Count(node, "num_heads"), Count(node, "kv_num_heads"), Count(node, "head_size")},
        softmax_{
            .scale = node.Float("scale"),
            .softcap = node.Float("softcap", 0),
            .window = static_cast<size_t>(std::max<int64_t>(node.Int("local_window_size", 0), 0))},
        rotates_(node.Int("do_rotary") != 0),
        interleaved_(node.Int("rotary_interleaved") != 0),
        rotary_dim_(node.Int("rotary_embedding_dim", 0)) {
    Require(sizes_.heads % sizes_.kv_heads == 0, "num_heads is no multiple of kv_num_heads");
    Require(node.InputName(kPacked).ends_with("packed"),
            "the name of its last input must end in \"packed\"");
    Require(node.InputName(kPositionIds).empty() && node.InputName(kAttentionBias).empty(),
            "position ids and an attention bias are not supported");
    if (!node.is_v2()) return;
    v2_options_ = RuntimeOptions::Of(node);
    Require(!node.InputName(kCos).empty() && !node.InputName(kSin).empty(),
            "it reads cos and sin even if it does not rotate");
    Require(v2_options_->shares_cache_buffers,
            "past and present must share one buffer: set search.past_present_share_buffer in "
            "genai_config.json");
  }

  void Compute(const Call& call) const override {
    const Run run(*this, call);
    auto [query, key, value] = ReadQkv(call, run);
    const Positions positions = PositionsOf(call, run);
    if (file().is_pruned() && run.length() > 1) RefusePadding(call, run);
    if (rotates_) {
      const Operand cos = call.Input(kCos);
      const Operand sin = call.Input(kSin);
      const Rotation rotation{rotary_dim_ != 0 ? rotary_dim_ : sizes_.head_size, interleaved_, cos,
                              sin};
      rotation.Apply(query, sizes_.head_size, positions);
      rotation.Apply(key, sizes_.head_size, positions);
    }
    const Rows keys =
        Append(call, CacheOf(call, run, kPastKey, kPresentKey), key, sizes_, positions);
    const Rows values =
        Append(call, CacheOf(call, run, kPastValue, kPresentValue), value, sizes_, positions);
    const Rows attended =
        Attend(call, query, keys, values, sizes_, positions, SoftmaxOf(call, run));
    // The GPU's path sets no bias.
    run.Write(kProjected, run.Multiply(projection_, attended, 0, kWeights));
  }

 private:
  // The v2 runtime decodes with all of the node's settings. A chunked prefill loses the softcap,
  // and the usual prefill the scale and the sinks too.
  Softmax SoftmaxOf(const Call& call, const Run& run) const {
    Softmax softmax = softmax_;
    softmax.sinks = run.Constant(kSinks);
    if (!v2_options_ || run.length() == 1) return softmax;
    Require(run.length() <= 4096, "no attention kernel takes more than 4096 tokens at once");
    softmax.softcap = 0;
    if (TotalLength(call) > v2_options_->chunk_threshold.value_or(INT64_MAX)) return softmax;
    softmax.scale = 1 / std::sqrt(static_cast<float>(sizes_.head_size));
    softmax.sinks.clear();
    return softmax;
  }

  std::array<Rows, 3> ReadQkv(const Call& call, const Run& run) const {
    const size_t wide = sizes_.heads * sizes_.head_size;
    const size_t narrow = sizes_.kv_heads * sizes_.head_size;
    if (call.Input(kKey).present) {
      std::array qkv = {run.Read(kQuery), run.Read(kKey), run.Read(kValue)};
      Require(qkv[0].width() == wide && qkv[1].width() == narrow && qkv[2].width() == narrow,
              "Q, K and V do not fit its heads");
      return qkv;
    }
    const Rows packed = run.Read(kQuery);
    Require(packed.width() == wide + 2 * narrow, "the packed QKV does not fit its heads");
    return {Columns(packed, 0, wide), Columns(packed, wide, narrow),
            Columns(packed, wide + narrow, narrow)};
  }

  static int64_t TotalLength(const Call& call) {
    const Operand total = call.Input(kTotalLength);
    Require(total.count == 1, "the total length is not one number");
    return *total.as<int32_t>();
  }

  // A pruned head would give a shorter prompt the logits of its padding.
  static void RefusePadding(const Call& call, const Run& run) {
    const Operand last_indices = call.Input(kKeyLengths);
    for (const int64_t last : std::span(last_indices.as<int32_t>(), run.batch())) {
      Require(last + 1 >= static_cast<int64_t>(run.length()),
              "a prompt of this batch is padded, but the head computes only the last position; "
              "build with --attributes prune_logits=false");
    }
  }

  // The first prompt has no past, though seqlens_k says less for a sequence with padding.
  static Positions PositionsOf(const Call& call, const Run& run) {
    const Operand last_indices = call.Input(kKeyLengths);
    Require(last_indices.count == run.batch(),
            "seqlens_k does not have one number for each sequence");
    const auto length = static_cast<int64_t>(run.length());
    Positions positions{.length = run.length()};
    for (const int64_t last : std::span(last_indices.as<int32_t>(), run.batch())) {
      const int64_t past = TotalLength(call) == length ? 0 : last + 1 - length;
      Require(past >= 0, "seqlens_k is shorter than the new tokens");
      positions.past.push_back(past);
    }
    return positions;
  }

  Cache CacheOf(const Call& call, const Run& run, Input past_slot, Output present_slot) const {
    const Operand past = call.Input(past_slot);
    Dims dims = past.dims;
    Require(dims.size() == 4 && std::cmp_equal(dims[0], run.batch()) &&
                std::cmp_equal(dims[1], sizes_.kv_heads) &&
                std::cmp_equal(dims[3], sizes_.head_size),
            "its KV cache is not [batch, kv_num_heads, length, head_size]");
    dims[2] = std::max(dims[2], TotalLength(call));
    return {.past = past.as<uint16_t>(),
            .past_capacity = static_cast<size_t>(past.dims[2]),
            .present = static_cast<uint16_t*>(call.Output(present_slot, dims)),
            .capacity = static_cast<size_t>(dims[2]),
            .encoding = run.OutputEncoding(present_slot)};
  }

  Matrix projection_;
  AttentionSizes sizes_;
  Softmax softmax_;
  bool rotates_;
  bool interleaved_;
  size_t rotary_dim_;
  // Absent for v1.
  std::optional<RuntimeOptions> v2_options_;
};

}  // namespace

std::unique_ptr<Operator> MakeGqo(const NodeInfo& node) { return std::make_unique<Gqo>(node); }

}  // namespace npuc::ops
