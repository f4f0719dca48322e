#include "validate/check_tables.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "ir/builder.h"
#include "support/parallel.h"
#include "validate/check_rounding.h"
#include "weights/cast.h"
#include "weights/dequantize.h"
#include "weights/matrix_views.h"
#include "weights/rows.h"

namespace npuc {
namespace {

// Each value must be the nearest multiple of the scale, and the row must use nearly all the range.
Status CheckInt8Row(std::span<const int8_t> values, float scale, std::span<const float> source) {
  // Half a step, and the rounding of a division in fp32.
  constexpr double kFarthest = 0.5001;
  constexpr float kSmallestFp16 = 0x1p-24F;
  float largest = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    largest = std::max(largest, std::abs(source[i]));
    const double value = values[i] * double{scale};
    if (std::abs(value - source[i]) <= kFarthest * scale) continue;
    return CheckFailed(
        absl::StrFormat("element %d is %g, but the source's is %g", i, value, source[i]));
  }
  if (scale <= largest / 126 + kSmallestFp16) return OkStatus();
  return CheckFailed(absl::StrFormat("the scale is %g, but no element exceeds %g", scale, largest));
}

// Each overload fails unless the table is a rounding of `source`, and gives the table as floats.

// The quantizer narrows a table that was quantized in the source's file to fp16.
StatusOr<Tensor> Prove(const Tensor& table, const Tensor& source, int /*threads*/) {
  if (HaveSameBytes(table, CastFinite(source, DType::kFloat16))) return table;
  return CheckFailed("its values differ by more than the rounding to f16");
}

StatusOr<Tensor> Prove(const Int8Rows& table, const Tensor& source, int threads) {
  constexpr int64_t kBandRows = 64;
  const int64_t height = source.dims()[0];
  const int64_t width = source.dims()[1];
  const Tensor all_floats = CastFinite(source, DType::kFloat32);
  const Tensor all_scales = CastFinite(table.scales, DType::kFloat32);
  const auto check_band = [&](size_t band) -> Status {
    const auto top = static_cast<int64_t>(band) * kBandRows;
    const int64_t rows = std::min(kBandRows, height - top);
    ABSL_ASSIGN_OR_RETURN(const auto values,
                          ReadElements<int8_t>(table.values, top * width, rows * width));
    ABSL_ASSIGN_OR_RETURN(const auto floats,
                          ReadElements<float>(all_floats, top * width, rows * width));
    ABSL_ASSIGN_OR_RETURN(const auto scales, ReadElements<float>(all_scales, top, rows));
    for (int64_t row = 0; row < rows; ++row) {
      ABSL_RETURN_IF_ERROR(
          Within(CheckInt8Row(std::span(values).subspan(row * width, width), scales[row],
                              std::span(floats).subspan(row * width, width)),
                 "token ", top + row));
    }
    return OkStatus();
  };
  ABSL_RETURN_IF_ERROR(ParallelFor(CeilDiv(height, kBandRows), threads, check_band));
  return DequantizedTiles(table.values, table.scales, std::nullopt, 1, width);
}

StatusOr<Tensor> Prove(const QuantizedMatrix& table, const Tensor& source, int threads) {
  const std::vector<float> factors(table.n, 1);
  ABSL_RETURN_IF_ERROR(
      Within(CheckRounding(table, Transposed(source), factors, {table.block_size, false}, threads),
             "with a column for each token"));
  return Transposed(Dequantized(table, 4, std::nullopt));
}

// The bundle's rows are a tensor of their own, which the manifest may name.
void PutTable(const Tensor& table, Value& rows, Model& restored) {
  Node& old = *rows.producer();
  GraphBuilder builder(restored, old.next(), old.name);
  Value* stored = builder.Constant("table", CastFinite(table, DType::kFloat32));
  Value* fresh =
      builder.Add("Identity", {builder.Add("Gather", {stored, old.input(1)}, old.attributes)});
  Graph::Supersede(rows, *fresh);
  restored.graph->EraseUnread({&old});
}

}  // namespace

StatusOr<std::vector<Failure>> RestoreTables(const Graph& exact, std::vector<StoredTable> stored,
                                             const Manifest::Options& built, int threads,
                                             Model& restored) {
  const ValueMap values = ValuesByName(*restored.graph);
  std::vector<Failure> failures;
  bool lacks_embedding = std::ranges::count(built.prepared_by, "quantize_embedding") > 0;
  for (const Node* lookup : exact.nodes()) {
    const std::optional<Tensor> source = TableOf(*lookup);
    const auto found =
        source ? std::ranges::find(stored, source->dims(), &StoredTable::dims) : stored.end();
    if (found == stored.end()) continue;
    const StoredTable table = std::move(*found);
    stored.erase(found);
    const Tensor* floats = std::get_if<Tensor>(&table.content);
    // The check "constants" compares the float tables that npuc leaves as they are.
    if (floats && (source->dtype() != DType::kFloat32 || floats->dtype() != DType::kFloat16))
      continue;
    if (!floats) lacks_embedding = false;
    const StatusOr<Tensor> proven = std::visit(
        [&](const auto& content) { return Prove(content, *source, threads); }, table.content);
    if (absl::IsUnavailable(proven.status())) return proven.status();
    if (proven.ok()) {
      PutTable(*proven, *values.at(lookup->output()->name()), restored);
    } else {
      failures.push_back({StrCat("the table '", lookup->input(0)->name(),
                                 "' is not the source's: ", proven.status().message()),
                          table.node});
    }
  }
  if (lacks_embedding)
    failures.push_back(
        {"the manifest names a quantized embedding, but no such table has the shape of the "
         "source's"});
  return failures;
}

}  // namespace npuc
