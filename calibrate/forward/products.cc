#include "calibrate/forward/products.h"

#include <absl/strings/resize_and_overwrite.h>
#include <hwy/aligned_allocator.h>

#include "calibrate/solve/weight_band.h"
#include "support/parallel.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc {
namespace {

// A band of weights stays in the second-level cache. But a band of a matrix that is stored row by
// row takes a read for each row.
constexpr int64_t kNarrowBand = 48;
constexpr int64_t kWideBand = 384;

// The caller writes every element.
Array Unfilled(Tensor::Dims dims) {
  Array array{DType::kFloat32, std::move(dims)};
  absl::StringResizeAndOverwrite(array.bytes, *Tensor::ByteSize(array.dtype, array.dims),
                                 [](char* /*bytes*/, size_t size) { return size; });
  return array;
}

// Up to kPanelColumns tokens of the inputs, as columns.
struct Panel {
  // Consecutive tokens of one input, and of its result.
  struct Run {
    View input;
    MutableView result;
    int64_t first;
  };

  MutableView view() {
    return {values.data(), std::ssize(values) / kPanelColumns, tokens, kPanelColumns};
  }

  std::vector<Run> runs = {};
  int64_t tokens = 0;
  hwy::AlignedVector<float> values = {};
};

void AddTokens(View input, MutableView result, std::vector<Panel>& panels) {
  for (int64_t top = 0, count = 0; top < input.rows; top += count) {
    if (panels.empty() || panels.back().tokens == kPanelColumns) panels.emplace_back();
    Panel& panel = panels.back();
    count = std::min(input.rows - top, kPanelColumns - panel.tokens);
    panel.runs.push_back({input.Rows(top, count), result.Rows(top, count), panel.tokens});
    panel.tokens += count;
  }
}

// Writes the results' columns from `left` on.
void MultiplyBand(Panel& panel, const WeightBand& band, int64_t left, int64_t count) {
  Matrix product(count, panel.tokens);
  AddProduct(band.view(), band.form() == Form::kPlain ? Form::kTransposed : Form::kPlain,
             panel.view(), product.view());
  for (const auto& [input, result, first] : panel.runs)
    Transpose(product.view().Columns(first, result.rows), result.Columns(left, count));
}

}  // namespace

View RowsOf(const Array& array) {
  const size_t rows = array.bytes.empty() ? 0 : array.bytes.size() / sizeof(float) / array.width();
  return {reinterpret_cast<const float*>(array.bytes.data()), static_cast<int64_t>(rows),
          static_cast<int64_t>(array.width())};
}

MutableView MutableRowsOf(Array& array) {
  const View rows = RowsOf(array);
  return {ElementsIn<float>(WritableBytes(array.bytes)).data(), rows.rows, rows.columns};
}

StatusOr<std::vector<Array>> Products(std::span<const Array* const> inputs, const Tensor& matrix,
                                      int threads) {
  const int64_t k = matrix.dims()[0];
  const int64_t n = matrix.dims()[1];
  std::vector<Array> results(inputs.size());
  std::vector<Panel> panels;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Tensor::Dims dims = inputs[i]->dims;
    if (inputs[i]->dtype != DType::kFloat32 || dims.empty() || dims.back() != k)
      return BadInput("cannot multiply ", ToString(dims), " by ", k, " rows");
    dims.back() = n;
    results[i] = Unfilled(std::move(dims));
    AddTokens(RowsOf(*inputs[i]), MutableRowsOf(results[i]), panels);
  }
  ABSL_RETURN_IF_ERROR(ParallelFor(panels.size(), threads, [&](size_t index) {
    Panel& panel = panels[index];
    panel.values.resize(k * kPanelColumns);
    for (const auto& [input, result, first] : panel.runs)
      Transpose(input, panel.view().Columns(first, input.rows));
    return OkStatus();
  }));
  const int64_t width = !IsTransposed(matrix) ? kWideBand
                        : panels.size() > 2   ? 2 * kNarrowBand
                                              : kNarrowBand;
  ABSL_RETURN_IF_ERROR(ParallelFor(CeilDiv(n, width), threads, [&](size_t index) -> Status {
    const auto left = static_cast<int64_t>(index) * width;
    const int64_t count = std::min(width, n - left);
    ABSL_ASSIGN_OR_RETURN(const WeightBand band, WeightBand::Read(matrix, left, count));
    for (Panel& panel : panels) MultiplyBand(panel, band, left, count);
    return OkStatus();
  }));
  return results;
}

StatusOr<std::vector<Array>> LookUp(std::span<const Array* const> indices, const Tensor& table) {
  const int64_t height = table.dims()[0];
  const uint64_t row_bytes = table.byte_size() / height;
  std::vector<Array> results;
  for (const Array* own : indices) {
    Tensor::Dims dims = own->dims;
    dims.push_back(table.dims()[1]);
    MutableBytes out = WritableBytes(results.emplace_back(Unfilled(std::move(dims))).bytes);
    for (const int64_t row : own->Ints()) {
      if (row < -height || row >= height)
        return BadInput("it has no row ", row, ", but only ", height);
      ABSL_RETURN_IF_ERROR(table.Read((row + height) % height * row_bytes, out.first(row_bytes)));
      out = out.subspan(row_bytes);
    }
  }
  return results;
}

}  // namespace npuc
