#include "validate/runs/check_range.h"

#include <absl/strings/str_format.h>

#include <cmath>

#include "passes/utils/edits.h"
#include "support/half.h"

namespace npuc {
namespace {

// Masked scores are meant to be far out. The listed operators only move their inputs, or give at
// most 1.
bool CanOverflow(const Node& node) {
  const Node* reader = As<op::Add>(&node) ? SoleReader(*node.output()) : nullptr;
  // A column of sinks may join the scores first.
  if (reader && reader->IsAnyOf({"Concat"})) reader = SoleReader(*reader->output());
  return !(reader && reader->IsAnyOf({"Softmax"})) &&
         !node.IsAnyOf({"Concat", "Expand", "Identity", "Reshape", "ScatterND", "Slice", "Softmax",
                        "Split", "Transpose", "Unsqueeze", "Where"});
}

}  // namespace

CheckResult CheckRange(double peak, const std::string& node) {
  CheckResult result{"range", absl::StrFormat("the largest value is %.5g, in %s; fp16 holds %g",
                                              peak, node, kLargestFp16)};
  if (!(peak <= kLargestFp16))
    result.failures.push_back({absl::StrFormat("it gives %.5g, which overflows fp16", peak), node});
  return result;
}

RangeCheck::RangeCheck(std::span<const Node* const> nodes) {
  for (const Node* node : nodes) {
    if (!CanOverflow(*node)) continue;
    for (const Value* result : node->outputs()) {
      if (result && IsActivationType(result->type.dtype)) entries_.push_back({result});
    }
  }
}

std::vector<Observer> RangeCheck::Watch() {
  std::vector<Observer> observers;
  for (Entry& entry : entries_) {
    observers.push_back({{entry.result->name()}, [&entry](const Trace& trace) {
                           for (const Arrays& step : trace) {
                             for (const double element : step.begin()->second.Floats())
                               entry.peak = std::max(entry.peak, std::abs(element));
                           }
                           return OkStatus();
                         }});
  }
  return observers;
}

CheckResult RangeCheck::Finish() const {
  if (entries_.empty()) return {"range", "nothing computes in fp16"};
  auto worst =
      std::ranges::find_if(entries_, [](const Entry& each) { return each.peak > kLargestFp16; });
  if (worst == entries_.end()) worst = std::ranges::max_element(entries_, {}, &Entry::peak);
  return CheckRange(worst->peak, worst->result->producer()->name);
}

}  // namespace npuc
