// Results go to standard output; logs and progress to standard error.
#pragma once

#include <absl/strings/str_format.h>

#include <chrono>
#include <vector>

#include "support/status.h"

namespace npuc::cli {

// A result for people: lines, each with the style that a terminal shows it in.
class Page {
 public:
  enum class Style : uint8_t { kPlain, kHeading, kGood, kWarning, kBad };
  struct Line {
    std::string text;
    Style style;
  };

  void Add(std::string text, Style style = Style::kPlain) {
    lines_.push_back({std::move(text), style});
  }
  // A line of a list in two columns.
  void AddField(std::string_view topic, std::string_view text, Style style = Style::kPlain) {
    Add(absl::StrFormat("%-8s %s", topic, text), style);
  }
  // Starts a paragraph, after a blank line unless it is the first.
  void Break() {
    if (!lines_.empty()) Add("");
  }
  void AddHeading(std::string text) {
    Break();
    Add(std::move(text), Style::kHeading);
  }

  const std::vector<Line>& lines() const { return lines_; }

 private:
  std::vector<Line> lines_;
};

// Both escape control characters, since the text holds names from the model. A page gets colours on
// a terminal, unless NO_COLOR is set.
Status PrintResult(const Page& page);
Status PrintJson(std::string_view json);
// For running text: as above, but line ends and tabs stay.
Status PrintText(std::string_view text);
void Log(std::string_view line);

// Shows progress on standard error: on a terminal as a bar, which is cleared at the end, and in a
// log as a line every half minute.
class ProgressBar {
 public:
  enum class Unit : uint8_t { kBytes, kSteps, kTimeLeft };

  ProgressBar(std::string label, Unit unit);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void SetLabel(std::string_view label) { label_ = label; }
  void Update(uint64_t done, uint64_t total);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  Unit unit_;
  bool is_terminal_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_drawn_ = is_terminal_ ? Clock::time_point() : start_;
};

}  // namespace npuc::cli
