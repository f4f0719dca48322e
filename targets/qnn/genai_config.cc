#include "targets/qnn/genai_config.h"

#include "passes/lower/canonical_form.h"
#include "targets/qnn/provider.h"

namespace npuc::qnn {
namespace {

Json NamesOf(const std::vector<Value*>& values) {
  Json names = Json::array();
  for (const Value* value : values) names.push_back(value->name());
  return names;
}

Json EntryOf(const StageModel& each, const Layout& layout) {
  const auto& [stage, model] = each;
  const bool is_prepared = stage.is_for_npu() && layout.is_prepared;
  Json entry = {{"filename", is_prepared ? stage.prepared_file() : stage.file()},
                {"inputs", NamesOf(model.graph->inputs())},
                {"outputs", NamesOf(model.graph->outputs())}};
  if (stage.role == Function::Role::kHead) entry["is_lm_head"] = true;
  if (!stage.is_for_npu()) return entry;
  entry[stage.role == Function::Role::kPrefill ? "run_on_token_gen" : "run_on_prompt"] = false;
  Json& session = entry["session_options"];
  session["provider_options"][0]["qnn"] = ProviderOptions(layout, is_prepared);
  // This fusion would rename the float matmuls, so that the provider's trace lacks the report's
  // names.
  if (!is_prepared) session["optimization.disable_specified_optimizers"] = "MatMulAddFusion";
  if (layout.shares_binaries) session["ep.share_ep_contexts"] = "1";
  return entry;
}

}  // namespace

void DescribePipeline(std::span<const StageModel> models, const Layout& layout, int64_t length,
                      Json& config) {
  Json& model = config["model"];
  model["type"] = "decoder-pipeline";
  model["context_length"] = length;
  Json& decoder = model["decoder"];
  decoder["session_options"]["provider_options"] = Json::array();
  decoder["inputs"] = {{"input_ids", kTokensName},
                       {"past_key_names", PastName(StateKind::kKeys, "%d")},
                       {"past_value_names", PastName(StateKind::kValues, "%d")},
                       {"past_sequence_length", kLastName},
                       {"total_sequence_length", kMaxLengthName}};
  decoder["outputs"] = {{"logits", kLogitsName},
                        {"present_key_names", PresentName(StateKind::kKeys, "%d")},
                        {"present_value_names", PresentName(StateKind::kValues, "%d")}};
  decoder["sliding_window"] = {{"window_size", layout.prefill_length},
                               {"pad_value", 0},
                               {"alignment", "left"},
                               {"slide_key_value_cache", false}};
  // The order of the keys is the order in which the models run.
  Json pipeline = Json::object();
  for (const StageModel& each : models) pipeline[each.stage.name] = EntryOf(each, layout);
  decoder["pipeline"] = Json::array({std::move(pipeline)});
  // An app may ask for less. The runtime takes the KV caches' length from the models' inputs.
  config["search"]["max_length"] = length;
  config["search"]["past_present_share_buffer"] = true;
  config["search"]["num_beams"] = 1;
}

Status CheckStatesFitRuntime(const Graph& graph) {
  std::map<StateKind, Type> types;
  std::map<StateKind, std::vector<int>> layers;
  for (const State& state : StatesOf(graph)) {
    if (state.is_cache()) continue;
    const Type& first = types.try_emplace(state.kind, state.past->type).first->second;
    if (first != state.past->type)
      return UnsupportedModel("its states differ by layer: ", ToString(first), " and ",
                              ToString(state.past->type));
    layers[state.kind].push_back(state.layer);
  }
  if (types.contains(StateKind::kRecurrent) &&
      layers[StateKind::kRecurrent] != layers[StateKind::kConvolution])
    return UnsupportedModel("its recurrences and its convolutions do not come in pairs");
  return OkStatus();
}

void DescribeStates(const Graph& graph, Json& decoder) {
  std::map<StateKind, Type> first;
  std::vector<std::string> layer_types;
  std::vector<State> states = StatesOf(graph);
  std::ranges::stable_sort(states, {}, &State::layer);
  for (const State& state : states) {
    first.try_emplace(state.kind, state.past->type);
    if (state.kind == StateKind::kKeys) layer_types.emplace_back("full_attention");
    if (state.kind == StateKind::kConvolution) layer_types.emplace_back("conv");
    if (state.is_cache()) continue;
    decoder["inputs"][StrCat("past_", Name(state.kind), "_names")] = PastName(state.kind, "%d");
    decoder["outputs"][StrCat("present_", Name(state.kind), "_names")] =
        PresentName(state.kind, "%d");
  }
  decoder["num_hidden_layers"] = layer_types.size();
  // The runtime reads the sizes of the other KV caches from the models.
  decoder["num_key_value_heads"] = first[StateKind::kKeys].dim(1).size();
  decoder["head_size"] = first[StateKind::kKeys].dim(3).size();
  if (!first.contains(StateKind::kConvolution) || first.contains(StateKind::kRecurrent)) return;
  // With no recurrence, the runtime finds the convolutions only by these keys.
  decoder["layer_types"] = layer_types;
  decoder["conv_cache_size"] = first[StateKind::kConvolution].dim(2).size();
}

}  // namespace npuc::qnn
