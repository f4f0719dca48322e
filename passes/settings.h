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
  // Decode on the NPU too: bf16 edges and KV cache, and no copy of the weights for a GPU.
  bool npu_only = false;
  // Merge the Q, K and V projections into one.
  bool fuse_qkv = true;
  // Compute the logits of the last position only.
  bool prune_logits = true;
  // Pack a bias even where the layout's place for it is unconfirmed.
  bool pack_bias = false;
  // AMD's mladf_version, which stands for --kernels. Empty if it is not given.
  std::string kernels;

  DType cache_dtype() const { return npu_only ? DType::kBfloat16 : DType::kFloat16; }

  static StatusOr<Settings> Parse(const SettingText& text);
  std::map<std::string, bool> ToMap() const;
};

// An unknown key is an error with a suggestion. So is a bad value, and one of AMD's attributes that
// asks for something that npuc lacks.
Status CheckSetting(std::string_view key, std::string_view value);

}  // namespace npuc
