#pragma once

#include "frontends/inventory.h"

namespace npuc {

struct InspectOptions {
  fs::path path;
  // The length that the KV cache is sized for. By default the model's context, at most 4096.
  std::optional<int64_t> max_seq_len;
};

struct Inspection {
  struct Totals {
    int64_t tensors = 0;
    int64_t parameters = 0;
    uint64_t bytes = 0;

    double bits_per_weight() const {
      return parameters == 0 ? 0 : 8 * static_cast<double>(bytes) / static_cast<double>(parameters);
    }
  };

  // "checkpoint" or "gguf".
  std::string kind;
  Inventory inventory;
  Totals totals = {};
  std::map<std::string, Totals> by_type = {};
  // For one sequence, in 16-bit floats.
  int64_t cache_tokens = 0;
  double cache_bytes = 0;
};

StatusOr<Inspection> Inspect(const InspectOptions& options);

std::string ToJson(const Inspection& inspection);

}  // namespace npuc
