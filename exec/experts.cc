#include "exec/experts.h"

#include <algorithm>
#include <cmath>

#include "exec/session.h"
#include "ir/ops.h"

namespace npuc {
namespace {

constexpr int kFirstWeights = 2;

int64_t ExpertCount(const Node& node) { return node.input(kFirstWeights)->type.dim(0).size(); }

Model ModelOfExpert(const Model& model, const Node& node, int64_t expert, DType dtype) {
  Model alone{.ir_version = model.ir_version, .opsets = model.opsets};
  Graph& graph = *alone.graph;
  std::vector operands = {graph.AddInput("rows", {dtype}), graph.AddInput("logits", {dtype})};
  for (const Value* bank : std::span(node.inputs()).subspan(kFirstWeights)) {
    Value*& part = operands.emplace_back();
    if (!bank) continue;
    const Tensor all = *bank->constant();
    Ints dims = all.dims();
    const int64_t count = all.element_count() / std::exchange(dims[0], 1);
    part = graph.AddConstant(graph.UniqueValueName("part"),
                             all.Slice(expert * count, count).Reshaped(dims));
  }
  Node& copy = *graph.Insert(graph.return_node(), node.op(), node.name, operands);
  copy.attributes = node.attributes;
  copy.attributes.Set("k", int64_t{1});
  graph.AddOutput(*copy.AddOutput("result"));
  return alone;
}

std::vector<float> Joined(std::span<const Array* const> arrays) {
  std::vector<float> all;
  for (const Array* array : arrays) std::ranges::copy(array->Floats(), std::back_inserter(all));
  return all;
}

}  // namespace

bool CanRunByExpert(const Node& node) {
  if (!(As<op::MoE>(&node) || As<op::QMoE>(&node)) || !node.output() || !node.input(0) ||
      !node.input(1) || node.input(0) == node.input(1) || !node.input(kFirstWeights)) {
    return false;
  }
  // ONNX Runtime's QMoE normalizes even when told not to, and only a whole run shows that.
  if (As<op::QMoE>(&node) && node.attributes.Int("normalize_routing_weights") == 0) return false;
  const int64_t experts = ExpertCount(node);
  const auto is_bank = [&](const Value* bank) {
    return !bank ||
           (bank->constant() && bank->type.dim(0) == experts && BitWidth(bank->type.dtype) >= 8);
  };
  const int64_t chosen = node.attributes.Int("k", 1);
  return chosen >= 1 && chosen <= experts && node.attributes.Int("use_sparse_mixer") == 0 &&
         std::ranges::all_of(std::span(node.inputs()).subspan(kFirstWeights), is_bank);
}

std::vector<std::vector<ExpertShare>> RouteTokens(const Node& node, std::span<const float> logits) {
  const auto experts = static_cast<size_t>(ExpertCount(node));
  const bool normalizes = node.attributes.Int("normalize_routing_weights") != 0;
  std::vector<std::vector<ExpertShare>> shares(experts);
  std::vector<std::pair<float, size_t>> ranked(experts);
  for (size_t token = 0; token < logits.size() / experts; ++token) {
    for (size_t expert = 0; expert < experts; ++expert) {
      const float logit = logits[token * experts + expert];
      ranked[expert] = {std::isnan(logit) ? HUGE_VALF : logit, expert};
    }
    std::ranges::sort(ranked, std::greater());
    const std::span chosen = std::span(ranked).first(node.attributes.Int("k", 1));
    const auto odds = [&](float logit) { return std::exp(logit - ranked[0].first); };
    float total = 0;
    for (const auto& [logit, expert] : normalizes ? chosen : std::span(ranked))
      total += odds(logit);
    for (const auto& [logit, expert] : chosen)
      shares[expert].push_back({token, odds(logit) / total});
  }
  return shares;
}

StatusOr<std::vector<Array>> RunByExpert(const Model& model, const Node& node,
                                         std::span<const Array* const> rows,
                                         std::span<const Array* const> logits, int threads) {
  const DType dtype = rows[0]->dtype;
  const size_t width = rows[0]->width();
  const std::vector<float> x = Joined(rows);
  const std::vector<float> scores = Joined(logits);
  if (x.empty() || x.size() / width * ExpertCount(node) != scores.size())
    return BadInput(Describe(node), " cannot route ", ToString(rows[0]->dims), " by ",
                    ToString(logits[0]->dims));
  std::vector<float> y(x.size());
  int64_t expert = -1;
  for (const std::vector<ExpertShare>& shares : RouteTokens(node, scores)) {
    ++expert;
    if (shares.empty()) continue;
    std::vector<float> taken;
    for (const ExpertShare& share : shares)
      std::ranges::copy(std::span(x).subspan(share.token * width, width),
                        std::back_inserter(taken));
    const int64_t count = std::ssize(shares);
    const Array own_rows = Array::OfFloats(dtype, {count, static_cast<int64_t>(width)}, taken);
    const Array own_logits = Array::OfFloats(dtype, {count, 1}, std::vector<float>(count));
    ABSL_ASSIGN_OR_RETURN(
        const Session session,
        Session::Open(ModelOfExpert(model, node, expert, dtype), {.threads = threads}));
    ABSL_ASSIGN_OR_RETURN(Arrays results,
                          session.Run({{"rows", &own_rows}, {"logits", &own_logits}}));
    const std::vector<float> given = results["result"].Floats();
    for (size_t i = 0; i < given.size(); ++i)
      y[shares[i / width].token * width + i % width] += shares[i / width].weight * given[i];
  }
  std::vector<Array> results;
  std::span<const float> rest = y;
  for (const Array* step : rows) {
    const size_t count = 8 * step->bytes.size() / BitWidth(dtype);
    results.push_back(Array::OfFloats(dtype, step->dims, rest.first(count)));
    rest = rest.subspan(count);
  }
  return results;
}

}  // namespace npuc
