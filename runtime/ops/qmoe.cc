#include <algorithm>
#include <cmath>

#include "runtime/ops/fused_operator.h"
#include "runtime/ops/operators.h"

namespace npuc::ops {
namespace {

// One of the two layers of every expert.
struct ExpertLayer {
  ExpertLayer(const NodeInfo& node, const std::string& suffix)
      : matrix({node.Int("k" + suffix), node.Int("n" + suffix), node.Int("block_size" + suffix),
                node.Int("real_K" + suffix), node.Int("real_N" + suffix)}),
        stride(node.Int("packed_expert_sz" + suffix)) {}

  Rows Multiply(const Call& call, const Rows& x, Bytes blob, size_t expert) const {
    Require(stride >= matrix.packed_size() && blob.size() / stride > expert,
            "its blob is too short for its experts");
    return matrix.MultiplyPacked(call, x, blob.subspan(expert * stride, matrix.packed_size()));
  }

  Matrix matrix;
  size_t stride;
};

struct Routed {
  size_t token;
  float weight;
};

class QMoE final : public FusedOperator {
 public:
  explicit QMoE(const NodeInfo& node)
      : FusedOperator(node, {CastRule::kCount, {0, 1}, {0}, {}, {14, 15}}),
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
      const Rows hidden = SwiGlu(first_.Multiply(call, in, run.Packed(0), expert));
      const Rows out = second_.Multiply(call, hidden, run.Packed(1), expert);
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
