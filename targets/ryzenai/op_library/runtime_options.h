#pragma once

#include <optional>

#include "targets/ryzenai/op_library/host.h"

namespace npuc::ops {

// The settings with which onnxruntime-genai and AMD's provider would run a bundle. They are read
// from the genai_config.json beside its weight header, so that they hold whoever opens the model.
struct RuntimeOptions {
  // The session's own config entries go over the file's.
  static RuntimeOptions Of(const NodeInfo& node);

  // A prefill that reaches beyond so many tokens takes the chunked path. Absent if none does.
  std::optional<int64_t> chunk_threshold;
  // False only if a config leaves past and present in two buffers.
  bool shares_cache_buffers = true;
};

}  // namespace npuc::ops
