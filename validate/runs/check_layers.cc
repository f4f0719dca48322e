#include "validate/runs/check_layers.h"

#include <absl/strings/str_format.h>

#include <cmath>

#include "support/text.h"
#include "validate/decoder_graph.h"

namespace npuc {

LayerCheck::Digest LayerCheck::Digest::Of(const Trace& trace, std::span<const RealRows> rows) {
  Digest digest;
  for (size_t step = 0; step < trace.size(); ++step) {
    const std::vector<float> all = trace[step].begin()->second.Floats();
    const auto [first, count, total] = rows[step];
    // Only a value with a row for each token can be compared.
    const size_t width = all.size() % total == 0 ? all.size() / total : 0;
    for (const double element : std::span(all).subspan(first * width, count * width)) {
      uint64_t hash = ++digest.elements * 0x9E3779B97F4A7C15;
      hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
      digest.sums[(hash >> 32) % digest.sums.size()] += hash >> 63 != 0 ? element : -element;
      digest.square += element * element;
    }
  }
  return digest;
}

std::vector<Observer> LayerCheck::Watch(Digest Entry::* digest, std::span<const RealRows> rows) {
  std::vector<Observer> observers;
  for (Entry& entry : entries_) {
    observers.push_back({{entry.value}, [&entry, digest, rows](const Trace& trace) {
                           entry.*digest = Digest::Of(trace, rows);
                           return OkStatus();
                         }});
  }
  return observers;
}

std::vector<Observer> LayerCheck::WatchReference(const Graph& reference,
                                                 std::span<const RealRows> rows) {
  const ValueMap values = ValuesByName(reference);
  for (const Node* node : bundle_.nodes()) {
    for (const Value* result : node->outputs()) {
      const auto found =
          result && !result->IsGraphOutput() ? values.find(result->name()) : values.end();
      if (found == values.end()) continue;
      const Type& type = found->second->type;
      // A convolution has its tokens on the last axis.
      const bool has_rows = !type.dim(1).is_static() || type.dim(2).is_static();
      if (type.rank() == 3 && has_rows && IsActivationType(type.dtype))
        entries_.push_back({node, result->name()});
    }
  }
  return Watch(&Entry::expected, rows);
}

std::vector<Observer> LayerCheck::WatchBundle(std::span<const RealRows> rows) {
  return Watch(&Entry::actual, rows);
}

CheckResult LayerCheck::Finish(double tolerance) const {
  CheckResult result{"layers"};
  double worst = 0;
  size_t compared = 0;
  for (const auto& [node, value, expected, actual] : entries_) {
    // A source may drop all positions but the last before its head.
    if (expected.elements != actual.elements || !(expected.square > 0)) continue;
    double square = 0;
    for (size_t i = 0; i < expected.sums.size(); ++i)
      square += std::pow(actual.sums[i] - expected.sums[i], 2);
    const double error = std::sqrt(square / expected.square);
    worst = std::max(worst, error);
    ++compared;
    if (error <= tolerance || !result.failures.empty()) continue;
    result.failures.push_back(
        {absl::StrFormat("its result is the first to be off, by %.2g", error), node->name});
  }
  result.summary = absl::StrFormat("%s, off by at most %.2g (limit %.2g)",
                                   Plural(compared, "activation"), worst, tolerance);
  return result;
}

}  // namespace npuc
