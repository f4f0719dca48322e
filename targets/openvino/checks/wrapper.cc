#include "targets/openvino/checks/wrapper.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "frontends/chat/sampling.h"
#include "ir/onnx/reader.h"
#include "targets/openvino/ir/format.h"
#include "targets/openvino/wrapper.h"
#include "validate/check_chat.h"

namespace npuc::openvino {
namespace {

// The value at a JSON pointer, or null.
Json At(const Json& json, const std::string& path) {
  const Json::json_pointer pointer(path);
  return json.contains(pointer) ? json[pointer] : Json();
}

Status CheckContextNode(const fs::path& folder, const Graph& ir) {
  ABSL_ASSIGN_OR_RETURN(const Model model, LoadOnnx(folder / kWrapperFile));
  const Graph& graph = *model.graph;
  const std::vector<Node*> nodes = graph.nodes();
  if (nodes.size() != 1 || !nodes[0]->Is(kEpContext))
    return CheckFailed("it is not one EPContext node");
  const Attributes& attributes = nodes[0]->attributes;
  if (attributes.String("ep_cache_context") != kXmlFile || attributes.Int("embed_mode", 1) != 0 ||
      attributes.String("source") != kProviderSource)
    return CheckFailed("it does not lead OpenVINO's provider to ", kXmlFile);
  const auto interface_of = [](const Value* input) {
    return std::tuple(input->name(), input->type.dtype, input->type.rank());
  };
  if (!std::ranges::equal(graph.inputs(), ir.inputs(), {}, interface_of, interface_of) ||
      nodes[0]->inputs() != graph.inputs() || nodes[0]->outputs() != graph.outputs() ||
      graph.outputs().size() != 1 || graph.outputs()[0]->name() != kLogitsName)
    return CheckFailed("its inputs and outputs are not the IR's");
  return OkStatus();
}

// The room for a prompt and its answer, in tokens.
StatusOr<int64_t> CacheLength(const Json& load_config) {
  const Json limits = load_config.is_string()
                          ? ParseJsonObject(load_config.get<std::string>()).value_or(Json())
                          : Json();
  int64_t sum = 0;
  for (const char* key : {"MAX_PROMPT_LEN", "MIN_RESPONSE_LEN"}) {
    const Json limit = At(limits, StrCat("/NPU/", key));
    int32_t length = 0;
    if (!limit.is_string() || !absl::SimpleAtoi(limit.get<std::string>(), &length) || length <= 0)
      return CheckFailed("its load_config has no ", key, " for the NPU");
    sum += length;
  }
  return sum;
}

// Gives the config's max_length.
StatusOr<int64_t> CheckConfig(const Json& config, const Bundle& bundle) {
  const std::string provider = "/model/decoder/session_options/provider_options/0/OpenVINO";
  const std::pair<std::string, Json> required[] = {
      {"/model/vocab_size", bundle.model().graph->outputs()[0]->type.dim(-1).size()},
      {"/model/decoder/filename", kWrapperFile},
      {"/model/decoder/inputs/input_ids", kTokensName},
      {"/model/decoder/inputs/attention_mask", kMaskName},
      {"/model/decoder/inputs/position_ids", kPositionsName},
      {"/model/decoder/outputs/logits", kLogitsName},
      {provider + "/enable_causallm", "True"},
      {"/search/past_present_share_buffer", false}};
  for (const auto& [path, value] : required) {
    if (At(config, path) != value) return CheckFailed(path, " must be ", value.dump());
  }
  ABSL_ASSIGN_OR_RETURN(const int64_t cache, CacheLength(At(config, provider + "/load_config")));
  const int64_t longest = std::min(cache, bundle.manifest().options.max_seq_len);
  const Json length = At(config, "/search/max_length");
  if (!length.is_number_integer() || length < 1 || length > longest)
    return CheckFailed("its max_length must be from 1 to ", longest);
  return length.get<int64_t>();
}

// The check "chat" compares only genai_config.json with the source, and OpenVINO GenAI reads
// generation_config.json.
Status CompareChatSettings(const Json& config, const Json& generation) {
  const auto differs = [](std::string_view key) {
    return CheckFailed("its ", key, " is not as in ", kGenerationConfigFile);
  };
  for (const char* key : {"bos_token_id", "eos_token_id", "pad_token_id"}) {
    const Ints ids = TokenIds(At(config, "/model"), key);
    // The runtime needs an end token even if the source has none.
    if (std::string_view(key) == "eos_token_id" && !generation.contains(key)) continue;
    // A source's own id stays in generation_config.json even if npuc found it unusable.
    if (!ids.empty() && ids != TokenIds(generation, key)) return differs(key);
  }
  std::vector<std::string> ignored;
  const Json sampling = ReadSampling(generation, kGenerationConfigFile, ignored);
  const Json search = SamplingIn(At(config, "/search"));
  for (const auto& [key, usual] : DefaultSampling().items()) {
    // generation_config.json may keep a setting that onnxruntime-genai cannot follow.
    const Json value = search.value(key, usual);
    if (value != sampling.value(key, usual) && value != generation.value(key, usual))
      return differs(key);
  }
  return OkStatus();
}

StatusOr<CheckResult> CheckListedWrapper(const fs::path& folder, const Bundle& bundle) {
  for (const std::string_view name : {kWrapperFile, kGenaiConfigFile}) {
    if (!bundle.manifest().Lists(name)) return CheckFailed(kManifestFile, " does not list ", name);
  }
  ABSL_RETURN_IF_ERROR(Within(CheckContextNode(folder, bundle.ir()), kWrapperFile));
  ABSL_ASSIGN_OR_RETURN(const FileSet files, ListedFiles(folder, bundle.manifest()));
  ABSL_ASSIGN_OR_RETURN(const Json config, files.Object(std::string(kGenaiConfigFile)));
  ABSL_ASSIGN_OR_RETURN(const int64_t length,
                        Within(CheckConfig(config, bundle), kGenaiConfigFile));
  const Json generation = files.Object(kGenerationConfigFile).value_or(Json::object());
  ABSL_RETURN_IF_ERROR(Within(CompareChatSettings(config, generation), kGenaiConfigFile));
  return CheckResult{"wrapper",
                     StrCat("leads onnxruntime-genai to the IR, for ", length, " tokens")};
}

}  // namespace

Status CheckWrapper(const fs::path& folder, const Bundle& bundle, Validation& validation) {
  if (!bundle.manifest().Lists(kWrapperFile) && !bundle.manifest().Lists(kGenaiConfigFile))
    return OkStatus();
  StatusOr<CheckResult> result = CheckListedWrapper(folder, bundle);
  if (!result.ok()) return validation.RecordUnfinished("wrapper", result.status());
  validation.checks.push_back(*std::move(result));
  return OkStatus();
}

}  // namespace npuc::openvino
