#include "manifests/genai_config.h"

#include <algorithm>
#include <bit>

#include "support/json.h"

namespace npuc {
namespace {

void SetProvider(Json& session, const RuntimeSetup& setup) {
  if (!setup.ops_library.empty()) {
    session["provider_options"] = Json::array();
    session["custom_ops_library"] = setup.ops_library;
    session["external_data_file"] = setup.header_file;
    return;
  }
  Json options = {
      {"external_data_file", setup.header_file},

      {"hybrid_opt_max_seq_length", StrCat(std::bit_ceil<uint64_t>(setup.max_seq_len))}};
  if (setup.npu_only) {
    options["hybrid_opt_token_backend"] = "npu";
  } else {
    options["hybrid_opt_free_after_prefill"] = "1";
  }
  session["provider_options"] = Json::array({{{"RyzenAI", options}}});
}

void DropRemovedPositions(Json& decoder, const Graph& graph) {
  const Json* name = FindMember(decoder, {"inputs", "position_ids"});
  if (name && name->is_string() &&
      std::ranges::count(graph.inputs(), name->get<std::string>(), &Value::name) == 0) {
    decoder["inputs"].erase("position_ids");
  }
}

// This entry makes the runtime allocate only a window's worth of cache for some layers.
void DropWindowedCache(Json& decoder, const Graph& graph) {
  const auto evicts = [](const Node* node) {
    return node->attributes.Int("sliding_window_cache") != 0;
  };
  const Json* slides = FindMember(decoder, {"sliding_window", "slide_key_value_cache"});
  if (slides && *slides == false && std::ranges::none_of(graph.nodes(), evicts)) {
    decoder.erase("sliding_window");
  }
}

}  // namespace

StatusOr<std::string> RewriteGenaiConfig(std::string_view source_config, const Graph& graph,
                                         const RuntimeSetup& setup) {
  NPUC_ASSIGN(Json config, ParseJsonObject(source_config));
  try {
    Json& decoder = config["model"]["decoder"];
    decoder["filename"] = setup.model_file;
    SetProvider(decoder["session_options"], setup);
    DropRemovedPositions(decoder, graph);
    DropWindowedCache(decoder, graph);
    Json& max_length = config["search"]["max_length"];
    if (!max_length.is_number() || max_length > setup.max_seq_len) max_length = setup.max_seq_len;
  } catch (const Json::type_error&) {
    return BadInput("genai_config.json: search and model.decoder.session_options must be objects");
  }
  return DumpJson(config);
}

}  // namespace npuc
