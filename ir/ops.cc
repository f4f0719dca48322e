#include "ir/ops.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "ir/ryzenai_ops.h"

namespace npuc {

std::vector<int> Projection::slots() const {
  std::vector<int> present;
  for (const int slot : {layout.weights, layout.weights + 1, layout.zero_points, layout.bias}) {
    if (slot >= 0 && node->input(slot)) present.push_back(slot);
  }
  return present;
}

std::string Projection::AttributeName(std::string_view name) const {
  // The contract spells an expert's K and N in lower case.
  if (is_of_experts() && (name == "K" || name == "N")) name = name == "K" ? "k" : "n";
  return StrCat(layout.prefix, name, layout.suffix);
}

bool Projection::HasNonZeroBias() const {
  if (!bias()) return false;
  const auto data = bias()->constant();
  return !data || !data->IsFilledWith(0);
}

namespace op {

std::optional<Ints> Reshape::target() const {
  const auto data = shape() ? shape()->constant() : std::nullopt;
  return data && attributes().Int("allowzero") == 0 ? data->SmallInts() : std::nullopt;
}

Ints Transpose::permutation(int rank) const {
  Ints reversed(std::max(rank, 0));
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Ints* given = attributes().Get<Ints>("perm");
  if (!given) return reversed;
  return std::ranges::is_permutation(*given, reversed) ? *given : Ints();
}

bool RmsNorm::is_over_last_axis() const {
  const int64_t axis = attributes().Int("axis", -1);
  return axis == -1 || (axis >= 0 && axis == x()->type.rank() - 1);
}

bool Gqa::has_agreed_meaning() const {
  const Attributes& given = attributes();
  const auto is_flag = [&](std::string_view name) {
    return given.Int(name) == 0 || given.Int(name) == 1;
  };
  return given.Int("local_window_size", -1) != 0 && given.Float("softcap") >= 0 &&
         is_flag("do_rotary") && is_flag("rotary_interleaved");
}

int64_t Gqa::head_size() const {
  if (node().Is(ryzenai::kGqo)) return attributes().Int("head_size");
  // With a borrowed cache, a lone input is the query.
  const int64_t heads = num_heads() + (is_packed() && !borrows_cache() ? 2 * kv_num_heads() : 0);
  const Dim width = x()->type.dim(-1);
  if (width.is_static()) return width.size() / heads;
  return input(kPastKey) ? input(kPastKey)->type.dim(3).size() : -1;
}

bool Gqa::borrows_cache() const {
  const Value* past = input(kPastKey);
  while (past && past->producer() && IsCast(*past->producer())) past = past->producer()->input(0);
  return past && past->producer() && IsAttention(*past->producer());
}

float Gqa::scale() const {
  const float given = attributes().Float("scale");
  return given != 0 ? given : 1 / std::sqrt(static_cast<float>(head_size()));
}

float Gqa::relative_scale() const {
  const float ratio = scale() * std::sqrt(static_cast<float>(head_size()));
  return std::abs(ratio - 1) <= 4 * FLT_EPSILON ? 1 : ratio;
}

int64_t Gqa::rotary_dim() const {
  const int64_t given = attributes().Int("rotary_embedding_dim");
  return given != 0 ? given : 2 * input(kCos)->type.dim(1).size();
}

QMoE::Sizes QMoE::sizes(int fc) const {
  const Type& weights = operands(fc).weights()->type;
  const int64_t k = weights.dim(2).size() * (bits() == 8 ? 1 : 2);
  // With no block size, a column has one scale.
  const int64_t block_size = attributes().Int("block_size");
  return {k, weights.dim(1).size(), block_size > 0 ? block_size : k};
}

}  // namespace op

bool IsAttention(const Node& node) {
  return node.Is(op::Gqa::kInfo.name) || node.Is(ryzenai::kGqo) ||
         node.Is({kMicrosoft, "MultiHeadAttention"}) || node.Is({"", "Attention"});
}

bool CanShareCacheBuffers(const Graph& graph) {
  const auto appends = [](const Use& use) {
    return use.node->Is(op::Gqa::kInfo.name) || use.node->Is(ryzenai::kGqo);
  };
  return std::ranges::all_of(graph.inputs(), [&](const Value* input) {
    // A cache is [batch, KV heads, length, head size].
    const bool is_cache = input->type.rank() == 4 && !input->type.dim(2).is_static();
    return !is_cache || std::ranges::all_of(input->uses(), appends);
  });
}

bool IsCast(const Node& node) {
  return node.Is(op::Cast::kInfo.name) || node.Is(ryzenai::kCastAvx);
}

const Value* InputBehindCasts(const Value* value) {
  while (value && value->producer() && IsCast(*value->producer())) {
    value = value->producer()->input(0);
  }
  return value && value->kind() == Value::Kind::kInput ? value : nullptr;
}

const Value* OutputBehindCasts(const Value* value) {
  if (!value || value->IsGraphOutput()) return value;
  for (const Use& use : value->uses()) {
    if (!IsCast(*use.node)) continue;
    if (const Value* output = OutputBehindCasts(use.node->output())) return output;
  }
  return nullptr;
}

std::optional<float> ScalarOf(const Value* value) {
  const auto data = value ? value->constant() : std::nullopt;
  const auto values = data && data->element_count() == 1 ? data->SmallFloats() : std::nullopt;
  return values ? std::optional(values->front()) : std::nullopt;
}

int64_t MatMulWeightCount(const Node& node) {
  if (const auto matmul = As<op::MatMulNBits>(&node)) {
    return matmul->projection().k() * matmul->projection().n();
  }
  if (const auto moe = As<op::QMoE>(&node)) {
    int64_t count = 0;
    for (const int slot : {2, 5, 8}) {
      const auto data = node.input(slot) ? node.input(slot)->constant() : std::nullopt;
      count += data ? data->element_count() * (moe->bits() == 8 ? 1 : 2) : 0;
    }
    return count;
  }
  if (node.Is({"", "MatMul"}) || node.Is({"", "Gemm"})) {
    const Value* weights = node.input(1);
    const Node* producer = weights ? weights->producer() : nullptr;
    while (producer &&
           (producer->Is({"", "DequantizeLinear"}) || producer->Is({"", "Transpose"}))) {
      weights = producer->input(0);
      producer = weights ? weights->producer() : nullptr;
    }
    const auto data = weights ? weights->constant() : std::nullopt;
    return data && data->dims().size() == 2 ? data->element_count() : 0;
  }
  int64_t count = 0;
  for (const Projection& projection : ryzenai::Projections(node)) {
    count += projection.count() * projection.k() * projection.n();
  }
  return count;
}

}  // namespace npuc
