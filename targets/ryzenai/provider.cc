#include "targets/ryzenai/provider.h"

#include <algorithm>

#include "targets/ryzenai/manifest.h"
#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {
namespace {

// The tokens of a prompt that a chunked prefill takes at once.
constexpr int64_t kPrefillChunk = 2048;

// The options that send a prefill down the runtime's chunked path. Empty if no prefill needs that.
Json ChunkOptions(const Graph& graph, const ProviderSetup& setup) {
  const bool has_sinks = NeedsChunksForSinks(graph);
  if (!has_sinks && setup.max_seq_len <= kLongestPass) return Json::object();
  Json options = {{"hybrid_opt_chunk_context", "1"}};
  // Below the threshold, a prompt takes the usual path.
  if (has_sinks || setup.npu_decodes) options["hybrid_opt_chunk_context_threshold"] = "1";
  return options;
}

void SetUpSession(Json& session, const ProviderSetup& setup, const Json& chunk_options) {
  // The provider holds AMD's operators and its allocator.
  session.erase("custom_ops_library");
  session.erase("custom_allocator");
  if (setup.is_reference) {
    session["custom_ops_library"] = OpsLibraryFile();
    session["external_data_file"] = setup.header_file;
    session.update(chunk_options);
    return;
  }
  Json options = {{"external_data_file", setup.header_file},
                  {"hybrid_opt_max_seq_length", StrCat(LongestPassFor(setup.max_seq_len))}};
  options.update(chunk_options);
  if (setup.npu_decodes) {
    options["hybrid_opt_token_backend"] = "npu";
  } else {
    options["hybrid_opt_free_after_prefill"] = "1";
  }
  session["provider_options"] = Json::array({{{"RyzenAI", options}}});
}

}  // namespace

void AddProvider(const Graph& graph, const ProviderSetup& setup, Json& config) {
  const Json chunk_options = ChunkOptions(graph, setup);
  SetUpSession(config["model"]["decoder"]["session_options"], setup, chunk_options);
  if (!chunk_options.empty()) config["search"]["chunk_size"] = kPrefillChunk;
  if (std::ranges::count(graph.nodes(), kGqo, &Node::op) > 0)
    config["search"]["past_present_share_buffer"] = true;
  // An app may raise max_length up to the context's length.
  if (const auto window = ShortestDroppedWindow(graph, LongestPassFor(setup.max_seq_len))) {
    Json& model = config["model"];
    model["context_length"] = std::min(*window, model.value("context_length", *window));
  }
}

bool NeedsChunksForSinks(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    return node->Is(kGqo) && node->input(op::Gqa::kHeadSink);
  });
}

std::optional<int64_t> ShortestDroppedWindow(const Graph& graph, int64_t longest_pass) {
  std::optional<int64_t> shortest;
  for (const Node* node : graph.nodes()) {
    const int64_t window = node->Is(kGqo) ? node->attributes.Int("local_window_size") : 0;
    if (window > longest_pass) shortest = std::min(window, shortest.value_or(window));
  }
  return shortest;
}

}  // namespace npuc::ryzenai
