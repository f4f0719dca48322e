#pragma once

#include "frontends/model_config.h"
#include "ir/graph.h"
#include "partitioner/generation.h"

namespace npuc {

struct RuntimeSetup {
  std::string model_file;
  // Empty for a graph with no fused operators, which needs no provider.
  std::string header_file;
  int64_t max_seq_len;
  bool npu_only;
  // The CPU library to run the fused operators with. Empty for AMD's runtime.
  std::string ops_library;
  const Generation* generation = &kV1;
};

// The tokens of a prompt that a chunked prefill takes at once.
inline constexpr int64_t kPrefillChunk = 2048;

// Whether the graph has a GQO with head sinks that only a chunked prefill honours.
bool NeedsChunksForSinks(const Graph& graph, const Generation& generation);

// A genai_config.json for an export that has none. The error says why the graph is no decoder that
// onnxruntime-genai could drive.
StatusOr<std::string> MakeGenaiConfig(const Graph& graph, int64_t context_length,
                                      const SpecialTokens& tokens);

// The export's genai_config.json, set up to run the lowered graph. The source's providers go.
StatusOr<std::string> RewriteGenaiConfig(std::string_view source_config, const Graph& graph,
                                         const RuntimeSetup& setup);

}  // namespace npuc
