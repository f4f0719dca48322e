#pragma once

#include "ir/graph.h"

namespace npuc {

struct RuntimeSetup {
  std::string model_file;
  std::string header_file;
  int64_t max_seq_len;
  bool npu_only;
  // The CPU library to run the fused operators with. Empty for AMD's runtime.
  std::string ops_library;
};

// The export's genai_config.json, set up to run the lowered graph. The source's providers go.
StatusOr<std::string> RewriteGenaiConfig(std::string_view source_config, const Graph& graph,
                                         const RuntimeSetup& setup);

}  // namespace npuc
