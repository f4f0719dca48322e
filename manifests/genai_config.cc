#include "manifests/genai_config.h"

#include <algorithm>

#include "frontends/chat/padding.h"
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

void DescribeChat(const ChatSetup& chat, Json& config) {
  Json& model = config["model"];
  if (!chat.runtime_type.empty()) model["type"] = chat.runtime_type;
  chat.tokens.WriteTo(model);
  // The other models of a multimodal folder run on the CPU.
  for (Json& part : model) {
    if (FindMember(part, {"session_options", "provider_options"}))
      part["session_options"]["provider_options"] = Json::array();
  }
  // A new key moves the others, so `model` must not be used below.
  for (const auto& [key, value] : chat.sampling.items()) config["search"][key] = value;
}

void DescribePadding(int64_t id, const SpecialTokens& tokens, Json& model) {
  model["pad_token_id"] = id;
  // With no end token the runtime would take the pad id for one, and refuse it as out of range.
  if (id == kUnusedPadId && tokens.ends.empty())
    model["eos_token_id"] = tokens.padding.value_or(model.value("vocab_size", int64_t{1}) - 1);
}

// The runtime finds its inputs by their usual names, and feeds num_logits_to_keep with no entry.
Status DescribeInterface(const Graph& graph, Json& decoder) {
  for (const Value* input : graph.inputs()) {
    const auto [role, kind, layer] = input->port;
    const bool is_fed = role == Port::kState
                            ? kind != StateKind::kOther && input->name() == PastName(kind, layer)
                            : role != Port::kNone && role != Port::kEmbeddings;
    if (!is_fed && !input->initializer() && input->name() != "num_logits_to_keep")
      return BadInput("it cannot feed the input '", input->name(), "'");
    if (is_fed && role != Port::kState) decoder["inputs"][input->name()] = input->name();
  }
  std::map<StateKind, std::map<int, Type>> states;
  int layers = 0;
  for (const State& state : StatesOf(graph)) {
    if (state.present->name() != PresentName(state.kind, state.layer))
      return BadInput("it cannot feed the input '", state.past->name(), "'");
    states[state.kind][state.layer] = state.past->type;
    layers = std::max(layers, state.layer + 1);
  }
  const Type cache =
      states.contains(StateKind::kKeys) ? states[StateKind::kKeys].begin()->second : Type();
  if (!cache.dim(1).is_static() || !cache.dim(3).is_static() ||
      !states.contains(StateKind::kValues))
    return BadInput("the graph has no KV cache of past_key_values.N.key and .value");

  for (const StateKind kind : std::views::keys(states)) {
    decoder["inputs"][StrCat("past_", Name(kind), "_names")] = PastName(kind, "%d");
    decoder["outputs"][StrCat("present_", Name(kind), "_names")] = PresentName(kind, "%d");
  }
  decoder["outputs"]["logits"] = kLogitsName;
  decoder["num_hidden_layers"] = layers;
  decoder["num_attention_heads"] = decoder["num_key_value_heads"] = cache.dim(1).size();
  decoder["head_size"] = cache.dim(3).size();
  if (!states.contains(StateKind::kConvolution) || states.contains(StateKind::kRecurrent))
    return OkStatus();

  // The keys that the runtime needs for the model type "lfm2".
  const std::map<int, Type>& convolutions = states[StateKind::kConvolution];
  for (int layer = 0; layer < layers; ++layer)
    decoder["layer_types"].push_back(convolutions.contains(layer) ? "conv" : "full_attention");
  decoder["conv_cache_size"] = convolutions.begin()->second.dim(2).size();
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
  const Value* logits = PortOf(graph, Port::kLogits);
  if (!logits || !logits->type.dim(-1).is_static() || !PortOf(graph, Port::kTokens)) {
    return BadInput("the graph does not go from input_ids to logits");
  }
  Json model = {{"type", "decoder"},
                {"context_length", context_length},
                {"vocab_size", logits->type.dim(-1).size()},
                {"decoder", {{"session_options", {{"log_id", "onnxruntime-genai"}}}}}};
  ABSL_RETURN_IF_ERROR(DescribeInterface(graph, model["decoder"]));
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
    if (setup.context_length > 0) config["model"]["context_length"] = setup.context_length;
    Json& decoder = config["model"]["decoder"];
    decoder["filename"] = setup.model_file;
    decoder["session_options"]["provider_options"] = Json::array();
    DropRemovedPositions(decoder, graph);
    DropWindowedCache(decoder, graph);
    if (setup.add_provider) setup.add_provider(config);
    DescribePadding(setup.pad_id ? *setup.pad_id : ChoosePadId(chat), chat.tokens, config["model"]);
    Json& max_length = config["search"]["max_length"];
    if (!max_length.is_number() || max_length > setup.max_seq_len) max_length = setup.max_seq_len;
  } catch (const Json::type_error&) {
    return BadInput("genai_config.json: search and model.decoder.session_options must be objects");
  }
  return DumpJson(config);
}

}  // namespace npuc
