#include "targets/openvino/wrapper.h"

#include "targets/files.h"
#include "targets/openvino/ir/format.h"

namespace npuc::openvino {
namespace {

// The NPU plugin's default. An answer may also use the room that the prompt leaves.
constexpr int64_t kShortestResponse = 128;
// The cache is allocated in full, and Foundry Local asks for 2048 tokens beyond the prompt.
constexpr int64_t kDefaultLength = 4096 + kShortestResponse;

Model MakeWrapper(const Graph& ir, int64_t vocabulary) {
  Model model;
  model.SetOpset("", 11);
  model.SetOpset(kEpContext.domain, 1);
  Graph& graph = *model.graph;
  // The lengths differ from each other, and the NPU gives only the last position's logits.
  for (const Value* input : ir.inputs())
    graph.AddInput(input->name(), {input->type.dtype, Shape(input->type.rank())});
  Node& node = *graph.Insert(graph.return_node(), kEpContext, "context", graph.inputs());
  // The provider compares the version only for a compiled model. 2025.1 is the first to take an IR.
  node.attributes = {{"embed_mode", int64_t{0}},   {"ep_cache_context", std::string(kXmlFile)},
                     {"ep_sdk_version", "2025.1"}, {"main_context", int64_t{1}},
                     {"max_size", int64_t{0}},     {"source", kProviderSource},
                     {"DeviceClass", "NPU"}};
  graph.AddOutput(*node.AddOutput(kLogitsName, {DType::kFloat32, Shape{{}, {}, vocabulary}}));
  return model;
}

// The provider feeds beam_idx itself, and the caches are the IR's states.
Json DescribeModel(const DecoderSizes& sizes, int64_t vocabulary) {
  const Json decoder = {
      {"session_options",
       {{"log_id", "onnxruntime-genai"}, {"graph_optimization_level", "ORT_DISABLE_ALL"}}},
      {"inputs",
       {{kTokensName, kTokensName}, {kMaskName, kMaskName}, {kPositionsName, kPositionsName}}},
      {"outputs", {{kLogitsName, kLogitsName}}},
      {"num_hidden_layers", sizes.layers},
      {"num_attention_heads", sizes.heads},
      {"num_key_value_heads", sizes.kv_heads},
      {"head_size", sizes.head_size},
      {"hidden_size", sizes.hidden}};
  return {{"model", {{"type", "decoder"}, {"vocab_size", vocabulary}, {"decoder", decoder}}},
          {"search", {{"past_present_share_buffer", false}}}};
}

Json ProviderFor(int64_t length) {
  const int64_t prompt = std::max(length - kShortestResponse, CeilDiv(length, 2));
  const Json limits = {{"MAX_PROMPT_LEN", StrCat(prompt)},
                       {"MIN_RESPONSE_LEN", StrCat(std::max<int64_t>(length - prompt, 1))}};
  return {{"OpenVINO",
           {{"device_type", "NPU"},
            {"enable_causallm", "True"},
            {"load_config", Json{{"NPU", limits}}.dump()}}}};
}

}  // namespace

Status AddWrapper(const Graph& ir, const ChatSetup& chat, std::optional<int64_t> asked_length,
                  Build& build) {
  const int64_t vocabulary = ir.outputs()[0]->type.dim(-1).size();
  const Model wrapper = MakeWrapper(ir, vocabulary);
  FileLayout no_data("");
  ABSL_RETURN_IF_ERROR(AddModel(wrapper, std::string(kWrapperFile), no_data, kKiB, build));

  const int64_t context = build.manifest.options.max_seq_len;
  const int64_t length = asked_length ? context : std::min(context, kDefaultLength);
  const RuntimeSetup setup = {
      .model_file = std::string(kWrapperFile),
      .max_seq_len = length,
      .add_provider =
          [&](Json& config) {
            config["model"]["decoder"]["session_options"]["provider_options"].push_back(
                ProviderFor(length));
          },
      .context_length = context};
  const Json model = DescribeModel(build.report.architecture.value_or(DecoderSizes()), vocabulary);
  ABSL_ASSIGN_OR_RETURN(std::string config,
                        RewriteGenaiConfig(model.dump(), *wrapper.graph, chat, setup));
  build.files.push_back(FileLayout::OfBytes(std::string(kGenaiConfigFile), std::move(config)));
  return OkStatus();
}

}  // namespace npuc::openvino
