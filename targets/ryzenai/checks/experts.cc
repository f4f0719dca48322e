#include "targets/ryzenai/checks/experts.h"

#include "ir/ops.h"
#include "targets/ryzenai/checks/tile_reader.h"
#include "targets/ryzenai/ops.h"
#include "validate/same_values.h"

namespace npuc::ryzenai {
namespace {

std::optional<Tensor> DataOf(const Value* value) {
  return value ? value->constant() : std::nullopt;
}

// All the experts of a layer, side by side.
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

Status CheckExpert(const TiledMatrix& tiled, const QuantizedMatrix& bank, int64_t expert) {
  ABSL_RETURN_IF_ERROR(
      CheckSameMatrix(ReadTiles(tiled), ColumnsOf(bank, expert * tiled.n, tiled.n), 1));
  ABSL_ASSIGN_OR_RETURN(const Tensor bias, ReadTileBias(tiled));
  return Within(CheckSameValues(bias, bank.bias ? bank.bias->Slice(expert * tiled.n, tiled.n)
                                                : Tensor::Filled(DType::kFloat32, {tiled.n}, 0)),
                "its bias");
}

}  // namespace

Status CheckExperts(const Bundle& bundle, const Node& fused, const Node& source) {
  const op::QMoE moe(source);
  const TileLayout& layout = bundle.generation->layout;
  int fc = 0;
  for (size_t index = 0; index < SignatureOf(fused)->blobs(); ++index) {
    const Tensor blob = *bundle.Stored(fused, PackedSlot(fused, index));
    int64_t start = 0;
    for (const Projection& w : ProjectionsInBlob(fused, index)) {
      const std::optional<QuantizedMatrix> bank = BankOf(moe, fc);
      if (!bank || bank->k != w.k() || bank->n != w.count() * w.n())
        return CheckFailed("its experts have other sizes than the source's");
      const KernelShape kernel{w.attribute("real_K"), w.attribute("real_N")};
      const int64_t size = w.attribute("packed_expert_sz");
      for (int64_t expert = 0; expert < w.count(); ++expert) {
        const Tensor tiles = blob.Slice(expert * (blob.element_count() / w.count()) + start, size);
        ABSL_RETURN_IF_ERROR(Within(
            CheckExpert({&layout, tiles, kernel, w.k(), w.n(), w.block_size()}, *bank, expert),
            "expert ", expert, " of '", moe.operands(fc).weights()->name(), "'"));
      }
      start += size;
      ++fc;
    }
  }
  return OkStatus();
}

}  // namespace npuc::ryzenai
