#include "backends/ryzenai/steering.h"

#include <regex>

#include "ir/extract.h"
#include "support/text.h"

namespace npuc::ryzenai {

StatusOr<std::set<std::string>> FindPinned(const Graph& graph,
                                           std::span<const std::string> patterns,
                                           std::vector<std::string>& warnings) {
  // std::regex recurses once for each character.
  constexpr size_t kLongestName = 1024;
  std::set<std::string> pinned;
  for (const std::string& pattern : patterns) {
    bool matched = false;
    try {
      const std::regex expression(pattern);
      for (const Node* node : graph.nodes()) {
        if (!std::regex_search(node->name.substr(0, kLongestName), expression)) continue;
        pinned.insert(node->name);
        matched = true;
      }
    } catch (const std::regex_error& error) {
      return BadInput("--cpu-nodes '", pattern, "' is not a regular expression: ", error.what());
    }
    if (!matched) warnings.push_back(StrCat("--cpu-nodes '", pattern, "' matches no node"));
  }
  return pinned;
}

StatusOr<int> FitLayers(const Model& model, Setup setup, uint64_t budget) {
  int fits = 0;
  int too_many = setup.steering.npu_layers ? *setup.steering.npu_layers + 1 : INT_MAX;
  Memory least;
  for (int candidate = too_many - 1; candidate > fits; candidate = fits + (too_many - fits) / 2) {
    Model copy = Clone(model);
    setup.steering.npu_layers = candidate;
    NPUC_ASSIGN(const Lowered lowered, Lower(copy, setup, {}));
    least = lowered.build.report.memory;
    too_many = std::min(too_many, lowered.total_layers + 1);
    const bool is_within = least.npu_weight_bytes + least.kv_cache_bytes <= budget;
    (is_within ? fits : too_many) = std::min(candidate, lowered.total_layers);
  }
  if (fits > 0 || least.npu_weight_bytes + least.kv_cache_bytes == 0) return fits;
  return CheckFailed("nothing could be offloaded: --npu-memory is ", FormatBytes(budget),
                     ", but one layer needs ", FormatBytes(least.npu_weight_bytes),
                     " and the KV cache ", FormatBytes(least.kv_cache_bytes),
                     "; a lower --max-seq-len shrinks the cache");
}

}  // namespace npuc::ryzenai
