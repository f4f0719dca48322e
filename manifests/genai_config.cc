#include "manifests/genai_config.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <bit>

#include "ir/ops.h"
#include "support/json.h"

namespace npuc {
namespace {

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

const Value* Named(const std::vector<Value*>& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &Value::name);
  return found == values.end() ? nullptr : *found;
}

void DescribeChat(const ChatSetup& chat, Json& config) {
  Json& model = config["model"];
  if (!chat.runtime_type.empty()) model["type"] = chat.runtime_type;
  chat.tokens.WriteTo(model);
  // The other models of a multimodal folder run on the CPU.
  for (Json& part : model) {
    if (FindMember(part, {"session_options", "provider_options"}))
      part["session_options"]["provider_options"] = Json::array();
  }
  // A new key moves the others, so `model` is not used behind this.
  for (const auto& [key, value] : chat.sampling.items()) config["search"][key] = value;
}

// The layer and the kind of a state input, such as 3 and "conv" for past.3.conv.
std::optional<std::pair<int, std::string>> ParseState(std::string_view name) {
  const std::vector<std::string> parts = absl::StrSplit(name, '.');
  int layer = 0;
  if (parts.size() != 3 || !absl::SimpleAtoi(parts[1], &layer) || layer < 0 || layer >= 1 << 20)
    return std::nullopt;
  const std::string& kind = parts[2];
  const bool is_known = parts[0] == "past_key_values"
                            ? kind == "key" || kind == "value"
                            : parts[0] == "past" && (kind == "conv" || kind == "recurrent");
  return is_known ? std::optional(std::pair(layer, kind)) : std::nullopt;
}

// The keys that the runtime needs for the model type "lfm2".
void DescribeAsLfm2(const std::map<int, const Value*>& convolutions, int layers, Json& decoder) {
  for (int layer = 0; layer < layers; ++layer)
    decoder["layer_types"].push_back(convolutions.contains(layer) ? "conv" : "full_attention");
  decoder["conv_cache_size"] = convolutions.begin()->second->type.dim(2).size();
}

// The runtime finds its inputs by these names, and feeds num_logits_to_keep with no entry.
Status DescribeInterface(const Graph& graph, Json& model) {
  Json& decoder = model["decoder"];
  std::map<std::string, std::map<int, const Value*>> states;
  int layers = 0;
  for (const Value* input : graph.inputs()) {
    const std::string& name = input->name();
    if (name == "input_ids" || name == "attention_mask" || name == "position_ids") {
      decoder["inputs"][name] = name;
    } else if (const auto state = ParseState(name)) {
      states[state->second][state->first] = input;
      layers = std::max(layers, state->first + 1);
    } else if (!input->initializer() && name != "num_logits_to_keep") {
      return BadInput("it cannot feed the input '", name, "'");
    }
  }
  const auto& keys = states["key"];
  const Value* cache = keys.empty() ? nullptr : keys.begin()->second;
  if (!cache || !Named(graph.outputs(), StrCat("present.", keys.rbegin()->first, ".value")) ||
      !cache->type.dim(1).is_static() || !cache->type.dim(3).is_static()) {
    return BadInput("the graph has no KV cache of past_key_values.N.key and .value");
  }
  for (const std::string kind : {"key", "value", "conv", "recurrent"}) {
    if (!states.contains(kind)) continue;
    const bool is_cache = kind == "key" || kind == "value";
    decoder["inputs"]["past_" + kind + "_names"] =
        (is_cache ? "past_key_values.%d." : "past.%d.") + kind;
    decoder["outputs"]["present_" + kind + "_names"] = "present.%d." + kind;
  }
  decoder["outputs"]["logits"] = "logits";
  decoder["num_hidden_layers"] = layers;
  decoder["num_attention_heads"] = decoder["num_key_value_heads"] = cache->type.dim(1).size();
  decoder["head_size"] = cache->type.dim(3).size();
  if (states.contains("conv") && !states.contains("recurrent"))
    DescribeAsLfm2(states["conv"], layers, decoder);
  return OkStatus();
}

void DescribeWidths(const Graph& graph, Json& decoder) {
  for (const Node* node : graph.nodes()) {
    if (IsAttention(*node) && node->attributes.Has("num_heads"))
      decoder["num_attention_heads"] = node->attributes.Int("num_heads");
    const bool embeds = node->op_type.starts_with("Gather") && node->output()->type.rank() == 3 &&
                        node->input(0)->type.rank() == 2;
    if (embeds && !decoder.contains("hidden_size"))
      decoder["hidden_size"] = node->output()->type.dim(2).size();
  }
}

}  // namespace

StatusOr<std::string> MakeGenaiConfig(const Graph& graph, int64_t context_length) {
  const Value* logits = Named(graph.outputs(), "logits");
  if (!logits || !logits->type.dim(-1).is_static() || !Named(graph.inputs(), "input_ids")) {
    return BadInput("the graph does not go from input_ids to logits");
  }
  Json model = {{"type", "decoder"},
                {"context_length", context_length},
                {"vocab_size", logits->type.dim(-1).size()},
                {"decoder", {{"session_options", {{"log_id", "onnxruntime-genai"}}}}}};
  ABSL_RETURN_IF_ERROR(DescribeInterface(graph, model));
  DescribeWidths(graph, model["decoder"]);
  const bool shares_buffer = CanShareCacheBuffers(graph);
  return DumpJson(
      {{"model", model},
       {"search", {{"max_length", context_length}, {"past_present_share_buffer", shares_buffer}}}});
}

StatusOr<std::string> RewriteGenaiConfig(std::string_view source_config, const Graph& graph,
                                         const ChatSetup& chat, const RuntimeSetup& setup) {
  ABSL_ASSIGN_OR_RETURN(Json config, ParseJsonObject(source_config));
  try {
    DescribeChat(chat, config);
    if (setup.rotary_rows > 0) config["model"]["context_length"] = setup.rotary_rows;
    Json& decoder = config["model"]["decoder"];
    decoder["filename"] = setup.model_file;
    decoder["session_options"]["provider_options"] = Json::array();
    DropRemovedPositions(decoder, graph);
    DropWindowedCache(decoder, graph);
    if (setup.add_provider) setup.add_provider(config);
    Json& max_length = config["search"]["max_length"];
    if (!max_length.is_number() || max_length > setup.max_seq_len) max_length = setup.max_seq_len;
  } catch (const Json::type_error&) {
    return BadInput("genai_config.json: search and model.decoder.session_options must be objects");
  }
  return DumpJson(config);
}

}  // namespace npuc
