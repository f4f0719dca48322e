#pragma once

#include <map>

#include "ir/type.h"
#include "support/status.h"

namespace npuc {

// Settings as users write them, in a strategy's `attributes` or after --attributes.
using SettingText = std::map<std::string, std::string>;

struct Settings {
  // Keep the packed weights, and the GPU's copies, in the weight file rather than in the graph.
  bool npu_jit = true;
  bool gpu_jit = true;
  // Merge the Q, K and V projections into one.
  bool fuse_qkv = true;
  // Compute the logits of the last position only.
  bool prune_logits = true;

  DType cache_dtype() const { return DType::kFloat16; }

  // An unknown key or a bad value is an error with a suggestion.
  Status Apply(const SettingText& text);
  std::map<std::string, bool> ToMap() const;
};

}  // namespace npuc
