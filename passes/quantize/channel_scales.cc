#include "passes/quantize/channel_scales.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/ops.h"
#include "passes/utils/edits.h"
#include "passes/utils/matrices.h"
#include "passes/utils/tables.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

// No decoder has more operators between a matmul and the constants that scale its input.
constexpr int kLongestPath = 8;

std::optional<Tensor> FloatMatrixOf(const Node& node) {
  const std::optional<ConstantMatrix> matrix = MatrixOf(node);
  if (!matrix || matrix->is_quantized) return std::nullopt;
  return matrix->floats;
}

void ScaleTable(Model& model, Node& lookup, std::vector<float> factors) {
  SetConstantInput(lookup, 0, ScaledAlong(*lookup.input(0)->constant(), 1, factors));
  for (float& factor : factors) factor = 1 / factor;
  Value& rows = RowsOf(lookup);
  const std::vector<Use> readers(rows.uses().begin(), rows.uses().end());
  GraphBuilder builder(model, rows.producer()->next(), lookup.name + "/unscale", lookup.origin);
  Value* inverses = builder.Constant(
      "inverses", Tensor::FromFloats(rows.type.dtype, {std::ssize(factors)}, factors));
  Value* restored = builder.Add("Mul", {&rows, inverses});
  for (const auto& [reader, slot] : readers) reader->SetInput(slot, restored);
}

}  // namespace

std::vector<float> FactorsOf(const ChannelScales& scales) {
  std::vector<float> factors;
  for (const int8_t steps : scales)
    factors.push_back(static_cast<float>(std::exp2(double{1} * steps / kScaleStepsPerOctave)));
  return factors;
}

std::optional<ChannelFold> ChannelFold::Of(const Value& tensor) {
  ChannelFold fold;
  for (const auto& [reader, slot] : tensor.uses()) {
    if (ReadsOnlyShape(*reader)) continue;
    const std::optional<Tensor> matrix = FloatMatrixOf(*reader);
    if (!matrix || slot != 0 || reader->graph() != tensor.graph()) return std::nullopt;
    if (fold.readers_.empty()) fold.leaders_.resize(matrix->dims()[0]);
    if (std::ssize(fold.leaders_) != matrix->dims()[0]) return std::nullopt;
    fold.readers_.push_back(reader);
  }
  std::iota(fold.leaders_.begin(), fold.leaders_.end(), 0);
  if (fold.leaders_.empty() || !fold.Divide(tensor, Channels(fold.leaders_), 0))
    return std::nullopt;
  return fold;
}

bool ChannelFold::Divide(const Value& value, const Channels& channels, int depth) {
  if (!value.producer() || value.index() != 0 || depth > kLongestPath) return false;
  Node& node = *value.producer();
  if (As<op::RmsNorm>(&node) || node.IsAnyOf({"RMSNormalization", "LayerNormalization"}))
    return DivideConstants(node, {1, 2}, channels);
  if (As<op::SkipRmsNorm>(&node)) return DivideConstants(node, {2}, channels);
  if (As<op::SkipLayerNorm>(&node)) return DivideConstants(node, {2, 3}, channels);
  if (As<op::Gqa>(&node)) return DivideAttention(node, channels, depth);
  if (FloatMatrixOf(node)) return DivideConstants(node, {1}, channels);
  if (node.IsAnyOf({"Cast"}))
    return IsActivationType(node.input(0)->type.dtype) && DivideOperand(node, 0, channels, depth);
  for (const int slot : {1, 0}) {
    if (As<op::Mul>(&node) && DivideOperand(node, slot, channels, depth)) return true;
    if (As<op::Add>(&node) && DivideConstants(node, {slot}, channels)) {
      if (DivideOperand(node, 1 - slot, channels, depth)) return true;
      divided_.pop_back();
    }
  }
  return false;
}

bool ChannelFold::DivideOperand(Node& node, int slot, const Channels& channels, int depth) {
  const Value& operand = *node.input(slot);
  if (operand.constant()) return DivideConstants(node, {slot}, channels);
  const auto reads_elements = [](const Use& use) { return !ReadsOnlyShape(*use.node); };
  return std::ranges::count_if(operand.uses(), reads_elements) == 1 &&
         Divide(operand, channels, depth + 1);
}

bool ChannelFold::DivideConstants(Node& node, std::initializer_list<int> slots,
                                  const Channels& channels) {
  const auto fits = [&](int slot) {
    if (!node.input(slot)) return true;
    const std::optional<Tensor> data = node.input(slot)->constant();
    return data && IsActivationType(data->dtype()) && !data->dims().empty() &&
           data->dims().back() == std::ssize(channels);
  };
  if (!std::ranges::all_of(slots, fits)) return false;
  for (const int slot : slots) {
    if (node.input(slot)) divided_.push_back({&node, slot, channels});
  }
  return true;
}

// Attention is linear in V. Its cache then holds scaled values, so nothing else may read the cache.
bool ChannelFold::DivideAttention(Node& node, const Channels& channels, int depth) {
  const op::Gqa gqa(node);
  const int64_t head_size = gqa.head_size();
  const int64_t width = gqa.num_heads() * head_size;
  const Value* past = node.input(op::Gqa::kPastValue);
  const Value* present = node.output(op::Gqa::kPresentValue);
  const auto is_returned = [](const Use& use) { return use.node->is_return(); };
  if (channels != leaders_ || width != std::ssize(channels) || (past && past->producer()) ||
      (present && !std::ranges::all_of(present->uses(), is_returned))) {
    return false;
  }
  const int64_t shared = gqa.num_heads() / gqa.kv_num_heads() * head_size;
  Channels values(gqa.is_packed() ? width + gqa.kv_num_heads() * head_size : 0, kUnscaled);
  for (int64_t first = 0; first < width; first += shared)
    values.insert(values.end(), channels.begin() + first, channels.begin() + first + head_size);
  if (!DivideOperand(node, gqa.is_packed() ? op::Gqa::kQuery : op::Gqa::kValue, values, depth))
    return false;
  for (int64_t& leader : leaders_) leader = leader / shared * shared + leader % head_size;
  return true;
}

bool ChannelFold::ChangesOnly(const std::set<const Node*>& matmuls) const {
  return std::ranges::all_of(readers_, [&](const Node* node) { return matmuls.contains(node); }) &&
         std::ranges::all_of(divided_, [&](const Divided& divided) {
           return !As<op::MatMul>(divided.node) || matmuls.contains(divided.node);
         });
}

void ChannelFold::Apply(const ChannelScales& scales) const {
  const std::vector<float> factors = FactorsOf(scales);
  for (Node* reader : readers_)
    SetConstantInput(*reader, 1, ScaledAlong(*reader->input(1)->constant(), 0, factors));
  for (const auto& [node, slot, channels] : divided_) {
    std::vector<float> inverses;
    for (const int64_t channel : channels)
      inverses.push_back(channel == kUnscaled ? 1 : 1 / factors[channel]);
    const Tensor data = *node->input(slot)->constant();
    const Tensor::Dims as_matrix = {data.element_count() / std::ssize(channels),
                                    std::ssize(channels)};
    SetConstantInput(*node, slot,
                     ScaledAlong(data.Reshaped(as_matrix), 1, inverses).Reshaped(data.dims()));
  }
}

Status FoldChannelScales(Model& model, const ScalesByTensor& scales) {
  Graph& graph = *model.graph;
  size_t folded = 0;
  for (Node* node : graph.nodes()) {
    const auto own = node->output() ? scales.find(node->output()->name()) : scales.end();
    if (own == scales.end()) continue;
    if (const auto table = TokenTableOf(*node);
        table && table->dims()[1] == std::ssize(own->second)) {
      ScaleTable(model, *node, FactorsOf(own->second));
      ++folded;
      continue;
    }
    const std::optional<ChannelFold> fold = ChannelFold::Of(*node->output());
    if (!fold || fold->leaders().size() != own->second.size()) break;
    fold->Apply(own->second);
    ++folded;
  }
  graph.RemoveUnusedConstants();
  if (folded == scales.size()) return OkStatus();
  return CheckFailed("the calibration's channel scales do not fit this model");
}

}  // namespace npuc
