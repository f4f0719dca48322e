#include "validate/weights/check_quantized.h"

#include "exec/accuracy.h"
#include "ir/builder.h"
#include "ir/ops.h"
#include "passes/utils/matrices.h"
#include "support/text.h"
#include "validate/weights/check_constants.h"
#include "validate/weights/check_int8.h"
#include "validate/weights/check_rounding.h"
#include "validate/weights/check_tables.h"
#include "validate/weights/same_values.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

// 4-bit blocks lose about 0.08 of normal weights, and 0.2 of the worst. A wrong layout loses 1.4.
constexpr double kLargestMatrixError = 0.3;
// Longer than any column, and a multiple of every block size.
constexpr int64_t kWholeColumn = int64_t{1} << 40;

// The product of the constant factors, for each of `n` columns.
StatusOr<std::vector<float>> ColumnFactors(const Product& product, int64_t n) {
  std::vector<float> factors(n, 1);
  for (const Tensor& factor : product.factors) {
    const std::vector<float> values = factor.SmallFloats().value_or(std::vector<float>());
    if (values.size() != 1 && std::ssize(values) != n)
      return CheckFailed("the source has a factor there that no matrix can hold");
    for (int64_t column = 0; column < n; ++column)
      factors[column] *= values[column % values.size()];
  }
  return factors;
}

// A stock operator's place has no layer yet.
void BlameQuantizer(const Product& product, Failure& place) {
  if (place.layer) return;
  place.layer = product.matmul->origin.layer;
  place.pass = "quantize";
}

// `old`, which is a matmul, with `matrix` as its weights.
Value* MultiplyByBlocks(const QuantizedMatrix& matrix, GraphBuilder& builder, const Node& old) {
  std::vector inputs = {old.input(0), builder.Constant("quants", matrix.quants),
                        builder.Constant("scales", CastFinite(matrix.scales, DType::kFloat32))};
  if (matrix.zero_points) inputs.push_back(builder.Constant("zero_points", *matrix.zero_points));
  if (Value* bias = old.input(op::MatMulNBits::kBias)) {
    inputs.resize(op::MatMulNBits::kBias);
    inputs.push_back(bias);
  }
  return builder.Add(
      op::MatMulNBits::kInfo.name, inputs,
      {{"K", matrix.k}, {"N", matrix.n}, {"bits", 4}, {"block_size", matrix.block_size}});
}

// Compares each of the bundle's weights with the source's, and puts it into a copy of the graph.
class Restorer {
 public:
  Restorer(const Model& exact, const Manifest& manifest, const CompareOptions& options)
      : exact_(exact),
        exact_values_(ValuesByName(*exact.graph)),
        restored_(CopyInFp32(exact)),
        values_(ValuesByName(*restored_.graph)),
        rule_{manifest.options.channel_wise || manifest.options.changes.has_lpbq_scales
                  ? kWholeColumn
                  : manifest.options.quantization.block_size,
              manifest.options.changes.folds_attention_scale},
        built_(manifest.options),
        options_(options) {}

  // Only a system failure is an error.
  Status Restore(const StoredWeights& weights) {
    uint64_t done = 0;
    for (const StoredMatrix& stored : weights.matrices) {
      options_.Report("comparing the weights", done++, weights.matrices.size());
      Failure place = stored.place;
      const Status status = RestoreMatrix(stored, place);
      if (absl::IsUnavailable(status)) return status;
      place.message = StrCat("its weights are not the source's: ", status.message());
      if (status.ok()) continue;
      const std::vector<Part> parts = PartsOf(stored.products);
      const auto was_quantized = [&](const Part& part) { return WasQuantized(part); };
      (std::ranges::any_of(parts, was_quantized) ? failures_ : changed_)
          .push_back(std::move(place));
    }
    for (const StoredInt8Matrix& stored : weights.int8_matrices) {
      Failure place = stored.place;
      const Status status = RestoreInt8(stored, place);
      ABSL_RETURN_IF_ERROR(Record(status, place));
    }
    for (const StoredExperts& stored : weights.experts)
      ABSL_RETURN_IF_ERROR(Record(RestoreExperts(stored), stored.place));
    if (built_.changes.is_quantized()) {
      ABSL_ASSIGN_OR_RETURN(
          const std::vector<Failure> tables,
          RestoreTables(*exact_.graph, weights.tables, built_, options_.threads, restored_));
      failures_.insert(failures_.end(), tables.begin(), tables.end());
    }
    restored_.graph->RemoveUnusedConstants();
    return OkStatus();
  }

  Model& restored() { return restored_; }
  const std::vector<ChangedMatrix>& matrices() const { return matrices_; }
  // The faults in weights that npuc quantized, and in those that it should have left as they were.
  const std::vector<Failure>& failures() const { return failures_; }
  const std::vector<Failure>& changed() const { return changed_; }

 private:
  struct Part {
    Product product;
    ConstantMatrix source;
  };

  // Passes a system failure on, and keeps any other as a fault at `place`.
  Status Record(const Status& status, const Failure& place) {
    if (status.ok() || absl::IsUnavailable(status)) return status;
    failures_.emplace_back(place).message =
        StrCat("its weights are not the source's: ", status.message());
    return OkStatus();
  }

  // Weights that came in 4 bits stay the source's, against which the bundle must be exact.
  bool WasQuantized(const Part& part) const {
    return built_.changes.rounds_matrices &&
           (!part.source.is_quantized ||
            (built_.quantization.requantize &&
             (built_.changes.has_lpbq_scales ||
              !HasUsualInt4Weights(*part.product.matmul, built_.quantization.symmetric))));
  }

  // Empty unless every product comes from a matmul. If it is empty, the reference keeps the
  // source's weights, and a bundle that is quantized there fails the comparison.
  std::vector<Part> PartsOf(std::span<const std::string> products) const {
    std::vector<Part> parts;
    for (const std::string& name : products) {
      const auto value = exact_values_.find(name);
      const auto product = value == exact_values_.end() ? std::nullopt : ProductOf(value->second);
      const auto source = product ? MatrixOf(*product->matmul) : std::nullopt;
      if (!source) return {};
      parts.push_back({*product, *source});
    }
    return parts;
  }

  Status RestoreMatrix(const StoredMatrix& stored, Failure& place) {
    const std::vector<Part> parts = PartsOf(stored.products);
    if (parts.empty()) return OkStatus();
    if (WasQuantized(parts[0])) BlameQuantizer(parts[0].product, place);
    const QuantizedMatrix& matrix = stored.matrix;
    int64_t first = 0;
    for (const Part& part : parts) {
      const int64_t k = part.source.floats.dims()[0];
      const int64_t n = part.source.floats.dims()[1];
      if (k != matrix.k || first + n > matrix.n) {
        return CheckFailed("it holds ", matrix.k, " x ", matrix.n, ", but '", part.source.name,
                           "' is ", k, " x ", n);
      }
      const QuantizedMatrix columns = ColumnsOf(matrix, std::exchange(first, first + n), n);
      if (!WasQuantized(part)) {
        ABSL_RETURN_IF_ERROR(Within(CheckKept(columns, part), "'", part.source.name, "'"));
        continue;
      }
      ABSL_ASSIGN_OR_RETURN(const std::vector<float> factors, ColumnFactors(part.product, n));
      ABSL_RETURN_IF_ERROR(Within(
          CheckChanged(columns, part.source.floats, factors, rule_, part.product.matmul->name), "'",
          part.source.name, "'"));
      Put(part.product, k, place, std::bind_front(MultiplyByBlocks, columns));
    }
    return OkStatus();
  }

  // Weights that came in 8 bits are among the constants that must not change.
  Status RestoreInt8(const StoredInt8Matrix& stored, Failure& place) {
    const auto& [values, scales] = stored.columns;
    int64_t first = 0;
    for (const auto& [product, source] : PartsOf(stored.products)) {
      const int64_t k = source.floats.dims()[0];
      const int64_t n = source.floats.dims()[1];
      first += n;
      if (source.is_quantized || !built_.changes.rounds_matrices) continue;
      BlameQuantizer(product, place);
      if (k != values.dims()[1] || first > values.dims()[0])
        return CheckFailed("it has other sizes than '", source.name, "'");
      const Int8Rows columns{Rows(values, first - n, n), Rows(scales, first - n, n)};
      ABSL_ASSIGN_OR_RETURN(const std::vector<float> factors, ColumnFactors(product, n));
      ABSL_RETURN_IF_ERROR(
          Within(CheckInt8Rounding(columns, Transposed(source.floats), factors,
                                   {"column", rule_.is_rescaled}, options_.threads),
                 "'", source.name, "'"));
      Put(product, k, place, [&](GraphBuilder& builder, const Node& old) {
        return builder.Add(
            "MatMul", {old.input(0), builder.Constant("floats", Transposed(FloatsOf(columns)))});
      });
    }
    return OkStatus();
  }

  Status RestoreExperts(const StoredExperts& stored) {
    const Node& source = *exact_values_.at(stored.result)->producer();
    const std::optional<std::array<Tensor, 2>> floats = FloatBanksOf(source);
    if (!floats || !built_.changes.rounds_matrices)
      return CheckFailed("the source's experts are not quantized");
    const RoundingRule rule{built_.changes.experts == ExpertForm::kChannelWise
                                ? kWholeColumn
                                : BlockSizeFor(*floats, built_.quantization.block_size),
                            rule_.is_rescaled};
    for (const int fc : {0, 1}) {
      const QuantizedMatrix& bank = stored.banks[fc];
      const std::string& name = op::MoE(source).weights(fc)->name();
      if ((*floats)[fc].dims() != Ints{bank.k, bank.n} ||
          bank.block_size != stored.banks[0].block_size)
        return CheckFailed("its experts have other sizes than '", name, "'");
      ABSL_RETURN_IF_ERROR(Within(CheckChanged(bank, (*floats)[fc], std::vector<float>(bank.n, 1),
                                               rule, NameOfBank(source, fc)),
                                  "'", name, "'"));
    }
    Value*& result = values_.at(stored.result);
    const op::MoE old(*result->producer());
    Value* fresh =
        AddQuantizedExperts({restored_, old.node().next(), old.node().name}, Routing::Of(old),
                            stored.banks, {old.weights(0)->name(), old.weights(1)->name()});
    matrices_.push_back(
        {old.x()->name(), stored.result, stored.banks[0].k, stored.place, /*is_linear=*/false});
    Graph::Supersede(*result, *fresh);
    restored_.graph->EraseUnread({std::exchange(result, fresh)->producer()});
    return OkStatus();
  }

  // `record` is the name under which a calibration would have recorded the matrix.
  Status CheckChanged(const QuantizedMatrix& stored, const Tensor& source,
                      std::span<const float> factors, RoundingRule rule,
                      const std::string& record) const {
    if (built_.rounds_to_nearest())
      return CheckRounding(stored, source, factors, rule, options_.threads);
    const CalibrationRecord::Matrix* recorded = built_.CalibrationOf(record);
    if (!recorded) return CheckFailed("the manifest has no record of its calibration");
    return CheckFingerprint(stored, source, factors, *recorded, rule, options_.threads);
  }

  // A factor after a matmul that came in 4 bits stays a node of its own.
  Status CheckKept(const QuantizedMatrix& stored, const Part& part) const {
    const std::optional<QuantizedMatrix> source = Int4MatrixOf(*part.product.matmul);
    return source ? CheckSameMatrix(stored, *source, options_.threads)
                  : CheckFailed("it is not in 4-bit blocks");
  }

  // Replaces the product with what `multiply` makes of its matmul in the restored graph.
  void Put(const Product& product, int64_t k, const Failure& place,
           absl::FunctionRef<Value*(GraphBuilder&, const Node&)> multiply) {
    const std::string& name = product.result->name();
    Value*& result = values_.at(name);
    const Node& old = *ProductOf(result)->matmul;
    GraphBuilder builder(restored_, result->producer()->next(), old.name);
    Value* fresh = multiply(builder, old);
    matrices_.push_back({old.input(0)->name(), name, k, place});
    fresh->type = result->type.FilledFrom(fresh->type);
    Graph::Supersede(*result, *fresh);
    restored_.graph->EraseUnread({std::exchange(result, fresh)->producer()});
  }

  const Model& exact_;
  ValueMap exact_values_;
  Model restored_;
  ValueMap values_;
  RoundingRule rule_;
  const Manifest::Options& built_;
  const CompareOptions& options_;
  std::vector<ChangedMatrix> matrices_;
  std::vector<Failure> failures_;
  std::vector<Failure> changed_;
};

}  // namespace

StatusOr<std::optional<Restored>> RestoreWeights(const Model& bundle, const StoredWeights& weights,
                                                 const Model& exact, const Manifest& manifest,
                                                 const CompareOptions& options,
                                                 Validation& validation) {
  const Manifest::Options& built = manifest.options;
  if (built.changes.rounds_matrices && built.quantization.block_size <= 0)
    return BadInput("the manifest's block_size of ", built.quantization.block_size,
                    " is not valid");
  Restorer restorer(exact, manifest, options);
  ABSL_RETURN_IF_ERROR(restorer.Restore(weights));
  ABSL_ASSIGN_OR_RETURN(CheckResult constants, CheckStockNodes(bundle, exact, manifest));
  for (const std::vector<Failure>* more : {&restorer.changed(), &weights.failures})
    constants.failures.insert(constants.failures.end(), more->begin(), more->end());
  if (!manifest.encoder || !weights.matrices.empty())
    absl::StrAppend(&constants.summary, ", ", Plural(weights.matrices.size(), "4-bit matmul"));
  validation.checks.push_back(std::move(constants));
  if (!built.changes.is_quantized()) return Restored{std::move(restorer.restored())};
  if (!restorer.failures().empty()) {
    validation.checks.push_back(
        {"quantize", "the weights are no rounding of the source's", restorer.failures()});
    validation.notes.emplace_back("the bundle was not run, since its weights are not the source's");
    return std::nullopt;
  }
  const double limit = built.rounds_to_nearest() ? kLargestMatrixError : kLargestCalibratedError;
  return Restored{std::move(restorer.restored()),
                  WeightChange{"quantize", "4 bits explain", limit, restorer.matrices()}};
}

}  // namespace npuc
