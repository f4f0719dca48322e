#include "frontends/checkpoint/quantized/scaled_weights.h"

#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>

#include "ir/analysis/dense.h"
#include "weights/formats/codebooks.h"
#include "weights/formats/dequantize.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

// The values of a tensor of floats, FP8 or int8, in fp32. Scales of U8 are exponents.
StatusOr<Tensor> ValuesOf(const StoredTensor& stored) {
  if (IsActivationType(stored.data.dtype())) return CastFinite(stored.data, DType::kFloat32);
  if (stored.type == "I8") return IntegersAsFloats(stored.data);
  if (stored.type == "F8_E4M3") return LookedUp(stored.data, E4m3());
  if (stored.type == "F8_E5M2") return LookedUp(stored.data, E5m2());
  if (stored.type == "F8_E8M0" || stored.type == "U8") return LookedUp(stored.data, E8m0());
  return BadInput("the tensor '", stored.name, "' is ", stored.type, ", not floats or bytes");
}

// The `index`-th of the equal parts with the shape `dims`. If there is only one, all share it.
Tensor PartOf(const Tensor& whole, int64_t index, const Ints& dims) {
  const int64_t size = ElementCount(dims);
  return (whole.element_count() == size ? whole : whole.Slice(index * size, size)).Reshaped(dims);
}

class ScaledReader {
 public:
  ScaledReader(const StoredTensor& weight, StoredTensors& tensors)
      : weight_(weight), name_(UnpackedName(weight.name)), tensors_(tensors), dims_(weight.dims) {
    // gpt-oss gives each block of 32 an axis of its own.
    if (dims_.size() == 4) dims_ = {dims_[0], dims_[1], dims_[2] * dims_[3]};
    if (is_fp4()) dims_.back() *= 2;
  }

  StatusOr<StoredTensor> Read(const TileSizes& tiles) {
    // Each expert gets a recipe, so tiny ones would take far more memory than their file does.
    constexpr int64_t kSmallestExpert = 256;
    if (count() > 1 && rows() * columns() < kSmallestExpert)
      return BadInput("the experts in '", weight_.name, "' have fewer than ", kSmallestExpert,
                      " weights");
    const StoredTensor* stored = Take({"_scale_inv", "_scale", "_weight_scale", "_scales"});
    if (!stored) {
      return BadInput("the tensor '", weight_.name, "' is ", weight_.type, ", but its scales '",
                      name_, "_scale' are missing");
    }
    const Ints grid = GridOf(*stored);
    const std::optional<int64_t> tile_rows = TileSizes::Choose(tiles.outputs, rows(), grid[0]);
    const std::optional<int64_t> tile_columns =
        TileSizes::Choose(is_fp4() ? std::set<int64_t>() : tiles.inputs, columns(), grid[1]);
    if (!tile_rows || !tile_columns) return Misfit(*stored);
    ABSL_ASSIGN_OR_RETURN(const Tensor scales, ValuesOf(*stored));
    ABSL_ASSIGN_OR_RETURN(const auto zero_points, TakeZeroPoints(*stored));
    ABSL_ASSIGN_OR_RETURN(const std::vector<float> factors, TakeGlobalScales());
    ABSL_ASSIGN_OR_RETURN(
        const Tensor values,
        is_fp4() ? LookedUp(weight_.data, kE2m1, FirstNibble::kLow, dims_) : ValuesOf(weight_));
    std::vector<Tensor> matrices;
    for (int64_t i = 0; i < count(); ++i) {
      const Tensor own = PartOf(scales, i, grid);
      matrices.push_back(DequantizedTiles(
          PartOf(values, i, {rows(), columns()}),
          factors.empty() ? own : Scaled(own, factors[i % factors.size()]),
          zero_points ? std::optional(PartOf(*zero_points, i, grid)) : std::nullopt, *tile_rows,
          *tile_columns));
    }
    ABSL_ASSIGN_OR_RETURN(const Tensor whole, count() == 1
                                                  ? WithInputScales(matrices[0])
                                                  : Tensor::Concat(dims_, std::move(matrices)));
    return StoredTensor{name_, FormatName(*stored), dims_, whole.Reshaped(dims_)};
  }

 private:
  bool is_fp4() const { return weight_.type == "U8"; }
  int64_t count() const { return dims_.size() == 3 ? dims_[0] : 1; }
  int64_t rows() const { return dims_[dims_.size() - 2]; }
  int64_t columns() const { return dims_.back(); }

  std::string FormatName(const StoredTensor& scales) const {
    if (is_fp4()) return scales.type == "F8_E4M3" ? "NVFP4" : "MXFP4";
    return weight_.type == "I8" ? "INT8" : "FP8";
  }

  // The first tensor that has the weights' name with one of the suffixes, or null.
  const StoredTensor* Take(std::initializer_list<std::string_view> suffixes) {
    for (const std::string_view suffix : suffixes) {
      if (const StoredTensor* found = tensors_.TakeIfAny(StrCat(name_, suffix))) return found;
    }
    return nullptr;
  }

  Status Misfit(const StoredTensor& stored) const {
    return BadInput("the tensor '", stored.name, "' is ", ToString(stored.dims),
                    ", which does not fit weights of ", ToString(dims_));
  }

  // How many scales one matrix has, down and across. Zeros if the shape tells neither.
  Ints GridOf(const StoredTensor& scales) const {
    if (scales.data.element_count() == 1) return {1, 1};
    std::span<const int64_t> dims = scales.dims;
    if (dims_.size() == 3) {
      if (dims[0] != count()) return {0, 0};
      dims = dims.subspan(1);
    }
    if (ElementCount(Ints(dims.begin(), dims.end())) == 1) return {1, 1};
    if (dims.size() == 1 && dims[0] == rows()) return {rows(), 1};
    if (dims.size() == 2) return {dims[0], dims[1]};
    // ModelOpt keeps the axes within a block.
    if (dims.size() == 4 && dims[1] == 1 && dims[3] == 1) return {dims[0], dims[2]};
    return {0, 0};
  }

  StatusOr<std::optional<Tensor>> TakeZeroPoints(const StoredTensor& scales) {
    const StoredTensor* stored = Take({"_zero_point"});
    if (!stored || stored->data.IsFilledWith(0)) return std::nullopt;
    if (stored->dims != scales.dims || stored->type != weight_.type || is_fp4())
      return Misfit(*stored);
    return ValuesOf(*stored);
  }

  // NVFP4's factors on its scales: none, one, or one for each expert. compressed-tensors stores
  // their reciprocals.
  StatusOr<std::vector<float>> TakeGlobalScales() {
    const StoredTensor* divisors = Take({"_global_scale"});
    const StoredTensor* stored = divisors ? divisors : Take({"_scale_2", "_weight_scale_2"});
    if (!stored) return std::vector<float>();
    std::vector<float> factors = stored->data.SmallFloats().value_or(std::vector<float>());
    if (factors.size() != 1 && std::ssize(factors) != count()) return Misfit(*stored);
    for (float& factor : factors) {
      if (divisors) factor = 1 / factor;
      if (!std::isfinite(factor))
        return BadInput("the tensor '", stored->name, "' gives no finite scale");
    }
    return factors;
  }

  // ModelOpt's AWQ and SmoothQuant multiply the input first, which is to multiply the columns.
  StatusOr<Tensor> WithInputScales(const Tensor& matrix) {
    const StoredTensor* stored =
        tensors_.TakeIfAny(StrCat(absl::StripSuffix(name_, "weight"), "pre_quant_scale"));
    if (!stored) return matrix;
    std::optional<std::vector<float>> factors = stored->data.SmallFloats();
    if (!factors || std::ssize(*factors) != columns()) return Misfit(*stored);
    return ScaledAlong(matrix, 1, *std::move(factors));
  }

  const StoredTensor& weight_;
  std::string name_;
  StoredTensors& tensors_;
  // The shape of the values.
  Ints dims_;
};

}  // namespace

std::string UnpackedName(std::string_view name) {
  return std::string(absl::StripSuffix(absl::StripSuffix(name, "_packed"), "_blocks"));
}

StatusOr<std::optional<StoredTensor>> DecodeScaled(const StoredTensor& weight,
                                                   const TileSizes& tiles, StoredTensors& tensors) {
  constexpr std::string_view kTypesOfCodes[] = {"F8_E4M3", "F8_E5M2", "I8", "U8"};
  const std::string name = UnpackedName(weight.name);
  const size_t rank = weight.dims.size();
  const bool is_matrix = name.ends_with(".weight") && rank == 2;
  const bool is_stack =
      name.ends_with("_proj") && rank == (weight.name.ends_with("_blocks") ? 4 : 3);
  if (!(is_matrix || is_stack) || weight.data.element_count() == 0 ||
      std::ranges::count(kTypesOfCodes, weight.type) == 0)
    return std::nullopt;
  return ScaledReader(weight, tensors).Read(tiles);
}

}  // namespace npuc
