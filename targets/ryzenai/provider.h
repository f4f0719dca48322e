// The part of genai_config.json that sets up AMD's runtime, or the CPU operator library.
#pragma once

#include "ir/graph.h"
#include "support/json.h"
#include "targets/ryzenai/generation.h"

namespace npuc::ryzenai {

struct ProviderSetup {
  const Generation& generation;
  std::string header_file;
  int64_t max_seq_len;
  bool npu_decodes;
  // Whether the CPU operator library stands in for AMD's runtime.
  bool is_reference;
};

void AddProvider(const Graph& graph, const ProviderSetup& setup, Json& config);

// Whether the graph has a GQO with head sinks, which only a chunked prefill honours.
bool NeedsChunksForSinks(const Graph& graph, const Generation& generation);

}  // namespace npuc::ryzenai
