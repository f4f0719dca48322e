// Repeats a run on a vendor's runtime. docs/2-devices/device-check.md derives the limits.
#pragma once

#include <chrono>

#include "exec/language_model.h"
#include "validate/result.h"

namespace npuc {

inline double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The logits that `model` gives in each step of the replay's tokens. Its errors are not read.
StatusOr<std::vector<std::vector<float>>> RunReplay(LanguageModel& model, const Replay& replay,
                                                    DeviceRun* timed = nullptr);

// The limits are multiples of the replay's errors, which show how much this model amplifies
// rounding.
struct DeviceLimits {
  // Whether the runtime has the same operators as the run that gave those errors.
  bool is_reference = false;
  bool has_experts = false;
  // Takes the place of the derived limits.
  std::optional<double> max_error;
};

// The check "device", of the logits that a device gave for the replay. Sets the errors of `run`.
CheckResult CheckDeviceLogits(const Replay& replay, std::span<const std::vector<float>> actual,
                              const DeviceLimits& limits, DeviceRun& run);

}  // namespace npuc
