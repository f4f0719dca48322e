#pragma once

#include <functional>

#include "frontends/chat/setup.h"
#include "ir/graph.h"
#include "support/json.h"

namespace npuc {

struct RuntimeSetup {
  std::string model_file;
  int64_t max_seq_len;
  // Adds the target's provider and options to the whole config, which comes with no provider. Null
  // for a graph that runs on stock ONNX Runtime.
  std::function<void(Json& config)> add_provider = {};
  // The most tokens that a program may ask for. 0 keeps the source's figure.
  int64_t context_length = 0;
  // By default, ChoosePadId() chooses.
  std::optional<int64_t> pad_id = {};
};

// A genai_config.json for an export that has none. The error says why the graph is no decoder that
// onnxruntime-genai could drive.
StatusOr<std::string> MakeGenaiConfig(const Graph& graph, int64_t context_length);

// A genai_config.json, set up to run the lowered graph and to talk as `chat` says. The source's
// providers go.
StatusOr<std::string> RewriteGenaiConfig(std::string_view source_config, const Graph& graph,
                                         const ChatSetup& chat, const RuntimeSetup& setup);

}  // namespace npuc
