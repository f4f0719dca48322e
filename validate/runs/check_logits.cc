#include "validate/runs/check_logits.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "exec/distributions.h"
#include "support/text.h"

namespace npuc {
namespace {

using Row = std::span<const float>;

bool IsFinite(Row row) {
  return std::ranges::all_of(row, [](float value) { return std::isfinite(value); });
}

double Mean(Row row) {
  return std::reduce(row.begin(), row.end(), 0.0) / static_cast<double>(row.size());
}

// The largest mean of a row of the result `name`, in any step.
double LargestOffset(const Trace& trace, const std::string& name) {
  double largest = 0;
  for (const Arrays& step : trace) {
    const auto array = step.find(name);
    if (array == step.end() || !IsActivationType(array->second.dtype)) continue;
    const std::vector<float> values = array->second.Floats();
    const size_t width = array->second.width();
    for (size_t start = 0; start < values.size(); start += width)
      largest = std::max(largest, std::abs(Mean(Row(values).subspan(start, width))));
  }
  return largest;
}

// As RelativeL2(), for logits. A head whose rows share a large part adds one offset to all logits
// of a position, which softmax ignores. The offset's rounding error stays as large where its terms
// happen to cancel, so that part of the error is measured against the run's `largest_offset`.
double LogitError(Row expected, Row actual, double largest_offset) {
  const double shift = Mean(actual) - Mean(expected);
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(double{actual[i]} - expected[i] - shift, 2);
    size += std::pow(double{expected[i]}, 2);
  }
  if (error == 0 && shift == 0) return 0;
  const double mean_square = size / static_cast<double>(expected.size());
  return std::sqrt((error == 0 ? 0 : error / size) +
                   shift * shift / std::max(mean_square, std::pow(largest_offset, 2)));
}

// `largest_offset` is given for logits, and for no other result.
Status Compare(const Array& expected_array, const Array& actual_array,
               std::optional<double> largest_offset, LogitErrors& errors,
               std::vector<double>& relative) {
  if (!IsActivationType(expected_array.dtype)) {
    return expected_array.bytes == actual_array.bytes ? OkStatus() : CheckFailed("differs");
  }
  const std::vector<float> expected = expected_array.Floats();
  const std::vector<float> actual = actual_array.Floats();
  const size_t width = expected_array.width();
  const bool is_pruned = actual.size() == width && expected.size() >= width;
  if (actual_array.width() != width || (actual.size() != expected.size() && !is_pruned)) {
    return CheckFailed("is ", ToString(actual_array.dims), ", not ", ToString(expected_array.dims));
  }
  if (!IsFinite(actual)) return CheckFailed("holds NaN or infinity");
  if (!IsFinite(expected)) return CheckFailed("holds NaN or infinity in the source itself");

  for (size_t start = 0; start < actual.size(); start += width) {
    const Row want = Row(expected).last(actual.size()).subspan(start, width);
    const Row got = Row(actual).subspan(start, width);
    relative.push_back(largest_offset ? LogitError(want, got, *largest_offset)
                                      : RelativeL2(want, got));
    if (!largest_offset) continue;
    const Divergence divergence = CompareDistributions(want, got);
    errors.kl_divergence += (divergence.kl - errors.kl_divergence) / ++errors.positions;
    errors.top1_agreed += divergence.agrees_on_top1 ? 1 : 0;
  }
  return OkStatus();
}

}  // namespace

double RelativeL2(Row expected, Row actual) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(double{actual[i]} - expected[i], 2);
    size += std::pow(double{expected[i]}, 2);
  }
  return error == 0 ? 0 : std::sqrt(error / size);
}

double DefaultLogitTolerance(size_t fused_operators) {
  return std::min(0x1p-8 * 3 * std::sqrt(static_cast<double>(std::max<size_t>(fused_operators, 4))),
                  kWidestLogitTolerance);
}

// A layer has about 30 operators in a row. Each rounds by up to 2^-11, and the errors add up like a
// random walk.
double Fp16Tolerance(size_t layers) {
  return 0.01 * std::sqrt(std::max(static_cast<double>(layers) / 8, 1.0));
}

// Both graphs run in fp32. They differ only in the order of sums, and in the rounding of constants
// that the passes store in the source's own type.
double Fp32Tolerance(const Graph& source) {
  const auto is_narrow = [](const Value* value) {
    return value->type.dtype == DType::kFloat16 || value->type.dtype == DType::kBfloat16;
  };
  const double caches = static_cast<double>(std::ranges::count(
      source.inputs(), 4, [](const Value* input) { return input->type.rank(); }));
  return (std::ranges::any_of(source.initializers(), is_narrow) ? 5e-3 : 1e-4) *
         std::sqrt(std::max(caches / 4, 1.0));
}

CheckResult CheckLogits(const Trace& expected, const Trace& actual,
                        std::span<const std::string> names, LogitErrors& errors) {
  CheckResult result{"logits"};
  std::vector<double> relative;
  const bool has_logits = std::ranges::count(names, kLogitsName) > 0;
  for (const std::string& name : names) {
    const bool are_logits = has_logits ? name == kLogitsName : name == names[0];
    const auto offset = are_logits ? std::optional(LargestOffset(expected, name)) : std::nullopt;
    Status status;
    for (size_t step = 0; step < expected.size() && status.ok(); ++step) {
      if (!expected[step].contains(name)) break;
      status = actual[step].contains(name) ? Compare(expected[step].at(name), actual[step].at(name),
                                                     offset, errors, relative)
                                           : CheckFailed("is missing");
      if (status.ok()) continue;
      result.failures.push_back(
          {StrCat("at step ", step, ", the output '", name, "' ", status.message())});
    }
  }
  std::ranges::sort(relative);
  if (!relative.empty()) {
    errors.relative_l2 = errors.is_median ? relative[relative.size() / 2] : relative.back();
  }
  if (relative.empty() && result.failures.empty())
    result.failures.push_back({"nothing can be concluded: the run gave no floats to compare"});
  if (errors.relative_l2 > errors.tolerance) {
    result.failures.push_back(
        {absl::StrFormat("the relative L2 error %.3g is above the limit of %.3g",
                         errors.relative_l2, errors.tolerance)});
  }
  result.summary = absl::StrFormat(
      "%srelative L2 %.2g (limit %.2g), KL divergence %.2g, top-1 %d of %s",
      errors.is_median ? "median " : "", errors.relative_l2, errors.tolerance, errors.kl_divergence,
      errors.top1_agreed, Plural(errors.positions, "position"));
  return result;
}

std::optional<Replay> ReplayOf(const Prompt& prompt, const Trace& expected, const Trace& actual) {
  const auto last_logits = [](const Arrays& step) {
    const auto logits = step.find(kLogitsName);
    if (logits == step.end()) return std::vector<float>();
    const std::vector<float> all = logits->second.Floats();
    return std::vector(all.end() - std::min(logits->second.width(), all.size()), all.end());
  };
  if (!expected.back().contains(kTokensName)) return std::nullopt;
  Replay replay{prompt.tokens, prompt.prefill};
  // In a chunked prefill, only the last chunk gives logits.
  const size_t steps = 1 + prompt.tokens.size() - prompt.prefill;
  for (size_t step = expected.size() - steps; step < expected.size(); ++step) {
    const std::vector<float>& wanted = replay.logits.emplace_back(last_logits(expected[step]));
    const std::vector<float> given = last_logits(actual[step]);
    if (wanted.empty() || given.size() != wanted.size()) return std::nullopt;
    replay.errors.push_back(RelativeL2(wanted, given));
  }
  return replay;
}

double ErrorAtSamePositions(const Trace& expected, Trace rounded, const Trace& actual,
                            std::span<const std::string> names, bool is_median) {
  for (size_t step = 0; step < actual.size(); ++step) {
    for (const std::string& name : names) {
      if (!actual[step].contains(name)) continue;
      Array& all = rounded[step][name];
      const size_t size = actual[step].at(name).Floats().size() * sizeof(float);
      if (all.dtype == DType::kFloat32 && size < all.bytes.size()) {
        all.bytes.erase(0, all.bytes.size() - size);
      }
    }
  }
  LogitErrors errors{.is_median = is_median};
  CheckLogits(expected, rounded, names, errors);
  return errors.relative_l2;
}

}  // namespace npuc
