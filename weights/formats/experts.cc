#include "weights/formats/experts.h"

#include <numeric>

#include "ir/attribute_defaults.h"
#include "ir/gelu_experts.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

std::optional<Tensor> DataOf(const Value* value) {
  return value ? value->constant() : std::nullopt;
}

}  // namespace

std::optional<QuantizedMatrix> BankOf(const op::QMoE& moe, int fc) {
  const Projection w = moe.operands(fc);
  const auto [k, n, block_size] = moe.sizes(fc);
  const auto quants = DataOf(w.weights());
  const auto scales = DataOf(w.scales());
  if (!quants || !scales || moe.bits() != 4 || k <= 0 || n <= 0 || k % block_size != 0)
    return std::nullopt;
  QuantizedMatrix bank{k,       n * moe.count(),         block_size,      *quants,
                       *scales, DataOf(w.zero_points()), DataOf(w.bias())};
  const bool fits = quants->dtype() == DType::kUint8 && IsActivationType(scales->dtype()) &&
                    scales->element_count() == bank.n * bank.blocks() &&
                    (!bank.zero_points || std::cmp_equal(bank.zero_points->byte_size(),
                                                         bank.n * CeilDiv(bank.blocks(), 2))) &&
                    (!bank.bias || bank.bias->element_count() == bank.n);
  return fits ? std::optional(bank) : std::nullopt;
}

std::optional<std::array<Tensor, 2>> FloatBanksOf(const Node& node) {
  const auto moe = As<op::MoE>(&node);
  const std::string_view activation = node.attributes.String("activation_type");
  if (!moe || moe->weights(2) || FindUnknownAttribute(node) ||
      (activation != "swiglu" && activation != kGeglu) ||
      node.attributes.Int("swiglu_fusion") != 1) {
    return std::nullopt;
  }
  const auto bank_of = [&](int fc) -> std::optional<Tensor> {
    const std::optional<Tensor> data = DataOf(moe->weights(fc));
    if (!data || data->dims().size() != 3 || data->element_count() == 0 ||
        !IsActivationType(data->dtype()) || Dim(data->dims()[0]) != moe->weights(0)->type.dim(0))
      return std::nullopt;
    return Transposed(data->Reshaped({data->dims()[0] * data->dims()[1], data->dims()[2]}));
  };
  const std::optional<Tensor> first = bank_of(0);
  const std::optional<Tensor> second = bank_of(1);
  if (!first || !second) return std::nullopt;
  const int64_t count = moe->weights(0)->type.dim(0).size();
  const auto has_columns = [&](int fc, const Tensor& bank, int64_t n) {
    const std::optional<Tensor> bias = DataOf(moe->bias(fc));
    return bank.dims()[1] == count * n && (!bias || bias->element_count() == count * n);
  };
  const bool fits =
      has_columns(0, *first, 2 * second->dims()[0]) && has_columns(1, *second, first->dims()[0]);
  return fits ? std::optional(std::array{*first, *second}) : std::nullopt;
}

QuantizedMatrix JoinExperts(std::span<const QuantizedMatrix> experts) {
  QuantizedMatrix bank = experts[0];
  bank.n *= std::ssize(experts);
  const auto joined = [&](auto part) {
    std::vector<Tensor> parts;
    for (const QuantizedMatrix& expert : experts) parts.push_back(std::invoke(part, expert));
    return Tensor::Concat({bank.n, parts[0].element_count() / experts[0].n}, parts);
  };
  bank.quants =
      joined(&QuantizedMatrix::quants).Reshaped({bank.n, bank.blocks(), bank.block_size / 2});
  bank.scales = joined(&QuantizedMatrix::scales);
  if (bank.zero_points)
    bank.zero_points = joined([](const QuantizedMatrix& expert) { return *expert.zero_points; });
  return bank;
}

int64_t BlockSizeFor(const std::array<Tensor, 2>& banks, int64_t wanted) {
  return std::gcd(wanted, std::gcd(banks[0].dims()[0], banks[1].dims()[0]));
}

Routing Routing::Of(const op::MoE& moe) {
  return {moe.x(),
          moe.router(),
          moe.weights(0)->type.dim(0).size(),
          {moe.bias(0), moe.bias(1)},
          moe.node().attributes};
}

Value* AddQuantizedExperts(GraphBuilder builder, const Routing& routing, const ExpertBanks& banks,
                           const std::array<std::string, 2>& names) {
  Graph& graph = *builder.model().graph;
  std::vector<Value*> inputs(op::QMoE::kSlots);
  inputs[0] = routing.x;
  inputs[1] = routing.scores;
  for (const int fc : {0, 1}) {
    const QuantizedMatrix& bank = banks[fc];
    const auto add = [&](std::string_view suffix, const Tensor& data) {
      return graph.AddConstant(
          graph.UniqueValueName(StrCat(names[fc], suffix)),
          data.Reshaped({routing.count, bank.n / routing.count, data.element_count() / bank.n}));
    };
    const int slot = op::QMoE::kWeights + 3 * fc;
    inputs[slot] = add(".quants", bank.quants);
    inputs[slot + 1] = add(".scales", CastFinite(bank.scales, routing.x->type.dtype));
    inputs[slot + 2] = routing.biases[fc];
    if (bank.zero_points)
      inputs[op::QMoE::kZeroPoints + fc] = add(".zero_points", *bank.zero_points);
  }
  while (!inputs.back()) inputs.pop_back();
  Attributes attributes = routing.attributes;
  attributes.Set("expert_weight_bits", 4);
  attributes.Set("block_size", banks[0].block_size);
  return builder.Add(op::QMoE::kInfo.name, inputs, std::move(attributes));
}

}  // namespace npuc
