#include "targets/ryzenai/provider.h"

#include <algorithm>
#include <bit>

#include "targets/ryzenai/manifest.h"
#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {
namespace {

// The tokens of a prompt that a chunked prefill takes at once.
constexpr int64_t kPrefillChunk = 2048;

// The options that send a prefill down the runtime's chunked path. Empty if no prefill needs that.
Json ChunkOptions(const Graph& graph, const ProviderSetup& setup) {
  const bool has_sinks = NeedsChunksForSinks(graph, setup.generation);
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
    session["custom_ops_library"] = kOpsLibraryFile;
    session["external_data_file"] = setup.header_file;
    session.update(chunk_options);
    return;
  }
  const auto longest_pass = std::bit_ceil<uint64_t>(std::min(setup.max_seq_len, kLongestPass));
  Json options = {{"external_data_file", setup.header_file},
                  {"hybrid_opt_max_seq_length", StrCat(longest_pass)}};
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
  if (setup.generation.has_plain_attention &&
      std::ranges::count(graph.nodes(), kGqo, &Node::op) > 0)
    config["search"]["past_present_share_buffer"] = true;
}

bool NeedsChunksForSinks(const Graph& graph, const Generation& generation) {
  return generation.has_plain_attention && std::ranges::any_of(graph.nodes(), [](const Node* node) {
           return node->Is(kGqo) && node->input(op::Gqa::kHeadSink);
         });
}

}  // namespace npuc::ryzenai
