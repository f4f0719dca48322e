#include "calibrate/forward/mixture.h"

#include <algorithm>
#include <cmath>

#include "exec/experts.h"
#include "ir/gelu_experts.h"
#include "weights/formats/experts.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc {
namespace {

Array RowsThatChoose(View rows, std::span<const ExpertShare> shares) {
  std::vector<float> taken;
  for (const ExpertShare& share : shares) {
    const std::span<const float> row = rows[static_cast<int64_t>(share.token)];
    taken.insert(taken.end(), row.begin(), row.end());
  }
  return Array::OfFloats(DType::kFloat32, {std::ssize(shares), rows.columns}, taken);
}

void AddShares(View given, std::span<const ExpertShare> shares, MutableView sums) {
  for (int64_t i = 0; i < given.rows; ++i) {
    const std::span<float> sum = sums[static_cast<int64_t>(shares[i].token)];
    std::ranges::transform(sum, given[i], sum.begin(),
                           [&](float old, float own) { return old + shares[i].weight * own; });
  }
}

}  // namespace

std::optional<Mixture> Mixture::Of(const Node& node) {
  const std::optional<std::array<Tensor, 2>> banks = FloatBanksOf(node);
  return banks ? std::optional(Mixture(node, *banks)) : std::nullopt;
}

int64_t Mixture::count() const { return op::MoE(*node_).weights(0)->constant()->dims()[0]; }

Tensor Mixture::MatrixOf(int fc, int64_t expert) const {
  const int64_t n = banks_[fc].dims()[1] / count();
  return Transposed(Rows(Transposed(banks_[fc]), expert * n, n));
}

StatusOr<std::vector<Array>> Mixture::Project(int fc, int64_t expert, std::span<const Array> inputs,
                                              int threads) const {
  std::vector<const Array*> operands;
  for (const Array& input : inputs) operands.push_back(&input);
  const Tensor matrix = MatrixOf(fc, expert);
  ABSL_ASSIGN_OR_RETURN(std::vector<Array> results, Products(operands, matrix, threads));
  const Value* biases = op::MoE(*node_).bias(fc);
  if (!biases) return results;
  const int64_t n = matrix.dims()[1];
  ABSL_ASSIGN_OR_RETURN(
      const auto bias,
      ReadElements<float>(CastFinite(*biases->constant(), DType::kFloat32), expert * n, n));
  for (Array& result : results) {
    const MutableView rows = MutableRowsOf(result);
    for (int64_t i = 0; i < rows.rows; ++i)
      std::ranges::transform(rows[i], bias, rows[i].begin(), std::plus());
  }
  return results;
}

StatusOr<std::vector<Array>> Mixture::Activate(int64_t expert, std::span<const Array> inputs,
                                               int threads) const {
  const Attributes& attributes = node_->attributes;
  const bool is_gelu = attributes.String("activation_type") == kGeglu;
  const float alpha = attributes.Float("activation_alpha", 1);
  const float beta = attributes.Float("activation_beta", 0);
  const float limit = attributes.Float("swiglu_limit", HUGE_VALF);
  ABSL_ASSIGN_OR_RETURN(std::vector<Array> arrays, Project(0, expert, inputs, threads));
  for (Array& array : arrays) {
    // Even columns are the gate, and odd columns the linear part.
    const std::vector<float> pairs = array.Floats();
    std::vector<float> gated(pairs.size() / 2);
    for (size_t i = 0; i < gated.size(); ++i) {
      const float gate = std::min(pairs[2 * i], limit);
      const float linear = std::min(std::max(pairs[2 * i + 1], -limit), limit);
      // Gelu by tanh is x * sigmoid(2 sqrt(2 / pi) (1 + 0.044715 x^2) x).
      const float slope = is_gelu ? 1.5957691F + 0.071354816F * gate * gate : alpha;
      gated[i] = gate / (1 + std::exp(-slope * gate)) * (linear + beta);
    }
    array = Array::OfFloats(DType::kFloat32, {array.dims[0], array.dims[1] / 2}, gated);
  }
  return arrays;
}

StatusOr<std::vector<Array>> Mixture::Run(std::span<const Array* const> rows,
                                          std::span<const Array* const> logits, int threads) const {
  std::vector<std::vector<std::vector<ExpertShare>>> routes;
  std::vector<Array> sums;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::vector<float> scores = logits[i]->Floats();
    if (rows[i]->dtype != DType::kFloat32 || RowsOf(*rows[i]).rows * count() != std::ssize(scores))
      return BadInput("cannot route ", ToString(rows[i]->dims), " by ", ToString(logits[i]->dims));
    routes.push_back(RouteTokens(*node_, scores));
    sums.push_back({DType::kFloat32, rows[i]->dims, std::string(rows[i]->bytes.size(), 0)});
  }
  for (int64_t expert = 0; expert < count(); ++expert) {
    std::vector<size_t> owners;
    std::vector<Array> arrays;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (routes[i][expert].empty()) continue;
      owners.push_back(i);
      arrays.push_back(RowsThatChoose(RowsOf(*rows[i]), routes[i][expert]));
    }
    if (owners.empty()) continue;
    ABSL_ASSIGN_OR_RETURN(arrays, Activate(expert, arrays, threads));
    ABSL_ASSIGN_OR_RETURN(arrays, Project(1, expert, arrays, threads));
    for (size_t i = 0; i < owners.size(); ++i)
      AddShares(RowsOf(arrays[i]), routes[owners[i]][expert], MutableRowsOf(sums[owners[i]]));
  }
  return sums;
}

}  // namespace npuc
