// Results go to standard output; logs and progress to standard error.
#pragma once

#include <chrono>

#include "support/status.h"

namespace npuc::cli {

// Control characters are escaped, since the text holds names from the model. Text that is not
// JSON gets colours on a terminal, unless NO_COLOR is set.
Status PrintResult(std::string_view text);
void Log(std::string_view line);

// Shows progress on standard error if that is a terminal, and clears the line at the end.
class ProgressBar {
 public:
  enum class Unit : uint8_t { kBytes, kSteps };

  ProgressBar(std::string label, Unit unit);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Update(uint64_t done, uint64_t total);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  Unit unit_;
  bool enabled_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_drawn_;
};

}  // namespace npuc::cli
