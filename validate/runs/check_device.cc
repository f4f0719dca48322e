#include "validate/runs/check_device.h"

#include <absl/strings/str_format.h>

#include <chrono>
#include <cmath>
#include <numeric>

#include "exec/distributions.h"
#include "support/statistics.h"
#include "support/text.h"
#include "validate/runs/check_logits.h"

namespace npuc {
namespace {

constexpr double kReferenceMargin = 2;
constexpr double kDeviceMargin = 12;
// A bundle that was all but exact on the CPU may still meet a device that rounds to 16 bits.
constexpr double kLeastCpuError = 0.004;
// The error that a token may have for taking another expert. A wrong layout gives 1 or more.
constexpr double kExpertSwitch = 0.5;

double MedianError(const std::vector<double>& errors) {
  return Median({errors.begin(), errors.end()});
}

}  // namespace

StatusOr<std::vector<std::vector<float>>> RunReplay(LanguageModel& model, const Replay& replay,
                                                    DeviceRun* timed) {
  std::vector<std::vector<float>> logits;
  std::vector<double> seconds;
  for (size_t end = replay.prefill; end <= replay.tokens.size(); ++end) {
    const auto start = std::chrono::steady_clock::now();
    ABSL_ASSIGN_OR_RETURN(logits.emplace_back(), model.Next(std::span(replay.tokens).first(end)));
    seconds.push_back(SecondsSince(start));
  }
  if (!timed) return logits;
  timed->prompt_tokens = replay.prefill;
  timed->first_token_seconds = seconds.front();
  if (const double decoding = std::accumulate(seconds.begin() + 1, seconds.end(), 0.0);
      decoding > 0)
    timed->tokens_per_second = static_cast<double>(seconds.size() - 1) / decoding;
  return logits;
}

CheckResult CheckDeviceLogits(const Replay& replay, std::span<const std::vector<float>> actual,
                              const DeviceLimits& limits, DeviceRun& run) {
  CheckResult check{"device"};
  int agreed = 0;
  for (size_t step = 0; step < actual.size(); ++step) {
    const std::vector<float>& expected = replay.logits[step];
    if (actual[step].size() != expected.size()) {
      check.failures.push_back(
          {StrCat("the runtime gives ", actual[step].size(), " logits, not ", expected.size())});
      return check;
    }
    if (!std::isfinite(run.errors.emplace_back(RelativeL2(expected, actual[step])))) {
      check.failures.push_back({StrCat("at step ", step, ", the logits hold NaN or infinity")});
      return check;
    }
    agreed += CompareDistributions(expected, actual[step]).agrees_on_top1 ? 1 : 0;
  }

  const double margin = limits.is_reference ? kReferenceMargin : kDeviceMargin;
  const auto judge = [&](std::string_view name, double error, double on_cpu) {
    const double limit = limits.max_error.value_or(margin * std::max(on_cpu, kLeastCpuError));
    absl::StrAppendFormat(&check.summary, "%s relative L2 %.2g (limit %.2g), ", name, error, limit);
    if (error <= limit) return;
    check.failures.push_back(
        {absl::StrFormat("on the device, the %s relative L2 error %.3g is above the limit of %.3g",
                         name, error, limit)});
  };
  judge("median", MedianError(run.errors), MedianError(replay.errors));
  if (limits.has_experts) {
    // A near tie may send any one token to another expert, so the worst position says little.
    judge("prefill's", run.errors[0], std::max(replay.errors[0], kExpertSwitch / margin));
  } else {
    judge("worst", std::ranges::max(run.errors), std::ranges::max(replay.errors));
  }
  absl::StrAppend(&check.summary, "top-1 ", agreed, " of ", Plural(actual.size(), "position"));
  return check;
}

}  // namespace npuc
