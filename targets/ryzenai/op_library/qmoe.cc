#include <algorithm>
#include <cmath>

#include "targets/ryzenai/op_library/fused_operator.h"
#include "targets/ryzenai/op_library/operators.h"

namespace npuc::ops {
namespace {

// One of the two layers of every expert.
struct ExpertLayer {
  ExpertLayer(const NodeInfo& node, const std::string& suffix)
      : matrix(SizesOf(node, suffix), node.is_v2()), size(node.Int("packed_expert_sz" + suffix)) {
    Require(size >= matrix.packed_size() && size < size_t{1} << 48,
            "packed_expert_sz does not fit its matrix");
  }

  // The v2 operator takes no padded shapes.
  static Matrix::Sizes SizesOf(const NodeInfo& node, const std::string& suffix) {
    return {node.Int("k" + suffix), node.Int("n" + suffix), node.Int("block_size" + suffix),
            node.Int((node.is_v2() ? "k" : "real_K") + suffix),
            node.Int((node.is_v2() ? "n" : "real_N") + suffix)};
  }

  Rows Multiply(const Call& call, const Rows& x, Bytes bytes) const {
    return matrix.MultiplyPacked(call, x, bytes.first(matrix.packed_size()));
  }

  Matrix matrix;
  size_t size;
};

Bytes PartOf(Bytes blob, size_t stride, size_t expert) {
  Require(blob.size() / stride > expert, "its blob is too short for its experts");
  return blob.subspan(expert * stride, stride);
}

struct Routed {
  size_t token;
  float weight;
};

class QMoE final : public FusedOperator {
 public:
  explicit QMoE(const NodeInfo& node)
      : FusedOperator(node, {CastRule::kCount,
                             {0, 1},
                             {0},
                             {},
                             node.is_v2() ? std::vector<size_t>{14} : std::vector<size_t>{14, 15}}),
        has_one_blob_(node.is_v2()),
        first_(node, "_FC1"),
        second_(node, "_FC2"),
        experts_(node.Int("num_experts")),
        chosen_(node.Int("k", 1)),
        alpha_(node.Float("activation_alpha", 1)),
        beta_(node.Float("activation_beta", 0)),
        limit_(node.Float("swiglu_limit", HUGE_VALF)) {
    Require(node.String("activation_type") == "swiglu" && node.Int("swiglu_fusion", 0) == 1 &&
                node.Int("normalize_routing_weights", 0) == 1,
            "only an interleaved SwiGLU with normalized routing is supported");
    Require(chosen_ >= 1 && chosen_ <= experts_, "k is not between 1 and num_experts");
    if (!has_one_blob_) return;
    Require(
        node.InputName(14).ends_with(".gate_up_down.packed.qexperts") && node.InputName(15).empty(),
        "its experts must be one blob, whose name ends in .gate_up_down.packed.qexperts");
    Require((first_.size + second_.size) % 65536 == 0,
            "an expert must take a multiple of 65536 bytes");
  }

  void Compute(const Call& call) const override {
    const Run run(*this, call);
    const Rows x = run.Read(0);
    const std::vector<std::vector<Routed>> tokens_of = Route(run.Read(1));
    Rows y(x.count(), x.width());
    for (size_t expert = 0; expert < experts_; ++expert) {
      const std::vector<Routed>& routed = tokens_of[expert];
      if (routed.empty()) continue;
      Rows in(routed.size(), x.width());
      for (size_t i = 0; i < routed.size(); ++i) std::copy_n(x[routed[i].token], x.width(), in[i]);
      // Both devices read the packed experts.
      const auto [first, second] = LayersOf(run, expert);
      const Rows out = second_.Multiply(call, SwiGlu(first_.Multiply(call, in, first)), second);
      Require(out.width() == y.width(), "its experts do not give what they take");
      for (size_t i = 0; i < routed.size(); ++i) {
        for (size_t j = 0; j < y.width(); ++j) {
          y[routed[i].token][j] += routed[i].weight * out[i][j];
        }
      }
    }
    run.Write(0, y);
  }

 private:
  std::pair<Bytes, Bytes> LayersOf(const Run& run, size_t expert) const {
    if (!has_one_blob_) {
      return {PartOf(run.Packed(0), first_.size, expert),
              PartOf(run.Packed(1), second_.size, expert)};
    }
    const Bytes both = PartOf(run.Packed(0), first_.size + second_.size, expert);
    return {both.first(first_.size), both.subspan(first_.size)};
  }

  // A softmax over each token's k largest logits. A tie goes to the later expert, as in ONNX
  // Runtime.
  std::vector<std::vector<Routed>> Route(const Rows& logits) const {
    Require(logits.width() == experts_, "its router does not give one value for each expert");
    std::vector<std::vector<Routed>> tokens_of(experts_);
    std::vector<std::pair<float, size_t>> ranked(experts_);
    for (size_t token = 0; token < logits.count(); ++token) {
      for (size_t expert = 0; expert < experts_; ++expert) {
        const float logit = logits[token][expert];
        ranked[expert] = {std::isnan(logit) ? HUGE_VALF : logit, expert};
      }
      std::ranges::sort(ranked, std::greater());
      const auto best = std::span(ranked).first(chosen_);
      float total = 0;
      for (const auto& [logit, expert] : best) total += std::exp(logit - best[0].first);
      for (const auto& [logit, expert] : best) {
        tokens_of[expert].push_back({token, std::exp(logit - best[0].first) / total});
      }
    }
    return tokens_of;
  }

  // Even columns are the gate, odd ones the linear part.
  Rows SwiGlu(const Rows& pairs) const {
    Require(pairs.width() % 2 == 0, "its first layer has an odd width");
    Rows out(pairs.count(), pairs.width() / 2);
    for (size_t i = 0; i < out.all().size(); ++i) {
      const float gate = std::min(pairs.all()[2 * i], limit_);
      const float linear = std::min(std::max(pairs.all()[2 * i + 1], -limit_), limit_);
      out.all()[i] = gate / (1 + std::exp(-alpha_ * gate)) * (linear + beta_);
    }
    return out;
  }

  bool has_one_blob_;
  ExpertLayer first_;
  ExpertLayer second_;
  size_t experts_;
  size_t chosen_;
  float alpha_;
  float beta_;
  float limit_;
};

}  // namespace

std::unique_ptr<Operator> MakeQMoE(const NodeInfo& node) { return std::make_unique<QMoE>(node); }

}  // namespace npuc::ops
