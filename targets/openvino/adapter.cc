#include "targets/openvino/adapter.h"

#include <numeric>

#include "exec/array.h"
#include "ir/interface.h"
#include "passes/core/contract.h"
#include "support/loaded_library.h"
#include "support/os/process.h"
#include "support/paths.h"
#include "targets/openvino/c_api.h"
#include "targets/openvino/ir/format.h"

namespace npuc::openvino {
namespace {

class PluginAdapter final : public RuntimeAdapter {
 public:
  PluginAdapter(const CApi& api, CObject core, CObject model, int64_t context_length)
      : RuntimeAdapter(context_length, /*rope_switch=*/0),
        api_(api),
        core_(std::move(core)),
        model_(std::move(model)) {}

 private:
  // The C interface cannot reset states, so each sequence gets a new request.
  StatusOr<std::vector<float>> Prefill(std::span<const int64_t> tokens) override {
    request_.reset();
    ABSL_ASSIGN_OR_RETURN(request_,
                          CreateObject(api_, api_.create_request, api_.free_request, model_.get()));
    return Infer(tokens, 0);
  }

  StatusOr<std::vector<float>> Decode(std::span<const int64_t> tokens) override {
    return Infer(tokens, tokens.size() - 1);
  }

  // Runs the tokens from `first` on. The plugin gives only the last position's logits, as fp32.
  StatusOr<std::vector<float>> Infer(std::span<const int64_t> tokens, size_t first) {
    Ints positions(tokens.size() - first);
    std::iota(positions.begin(), positions.end(), first);
    const auto row = [](std::span<const int64_t> values) {
      return Array::OfInts(DType::kInt64, {1, std::ssize(values)}, values);
    };
    ABSL_RETURN_IF_ERROR(Feed(kTokensName, row(tokens.subspan(first))));
    ABSL_RETURN_IF_ERROR(Feed(kPositionsName, row(positions)));
    ABSL_RETURN_IF_ERROR(Feed(kMaskName, row(Ints(tokens.size(), 1))));
    ABSL_RETURN_IF_ERROR(Feed(std::string(kBeamsName), Array::OfInts(DType::kInt32, {1}, Ints{0})));
    return api_.Infer(request_.get(), kLogitsName);
  }

  Status Feed(const std::string& name, const Array& array) {
    return api_.Feed(request_.get(), name, array);
  }

  CApi api_;
  CObject core_;
  CObject model_;
  CObject request_{nullptr, nullptr};
};

// The weights stay packed, as they do on a device.
constexpr CApi::Property kPartsOnCpu[] = {{"NPUW_DEVICES", "CPU"},
                                          {"NPUW_DQ", "YES"},
                                          {"NPUW_DQ_FULL", "NO"},
                                          {"NPUW_DCOFF_TYPE", ""},
                                          {"NPUW_DCOFF_SCALE", "NO"}};

std::vector<CApi::Property> PropertiesFor(const PluginSetup& setup, const char* longest_prompt) {
  std::vector<CApi::Property> properties = {{"NPU_USE_NPUW", "YES"},
                                            {"NPUW_LLM", "YES"},
                                            {"NPUW_LLM_BATCH_DIM", "0"},
                                            {"NPUW_LLM_SEQ_LEN_DIM", "2"},
                                            {"NPUW_LLM_MAX_PROMPT_LEN", longest_prompt}};
  if (setup.is_simulated) {
    std::ranges::copy(kPartsOnCpu, std::back_inserter(properties));
  } else {
    // By default, a part that the NPU's compiler refuses goes to the CPU.
    properties.push_back({"NPUW_DEVICES", "NPU"});
  }
  // The plugin cuts a model at its repeated blocks, and fails if it finds too few.
  if (setup.layers < 5) properties.push_back({"NPUW_ONLINE_KEEP_BLOCKS", "2"});
  if (setup.layers == 1) {
    properties.insert(properties.end(), {{"NPUW_ONLINE_PIPELINE", "NONE"},
                                         {"NPUW_LLM_PREFILL_ATTENTION_HINT", "STATIC"}});
  }
  return properties;
}

}  // namespace

StatusOr<std::unique_ptr<LanguageModel>> LoadOnPlugin(const PluginSetup& setup,
                                                      const LoadOptions& options) {
  // The plugin's KV cache is static, so its length costs memory and time at every token.
  const int64_t context = std::max<int64_t>(std::min(setup.max_seq_len, kLongestByDefault),
                                            std::ssize(options.known_tokens));
  constexpr int64_t kPrefillChunk = 1024;
  const std::string longest_prompt = StrCat(RoundUp(context, kPrefillChunk));
  const std::vector<CApi::Property> properties = PropertiesFor(setup, longest_prompt.c_str());

  ABSL_ASSIGN_OR_RETURN(const CApi api, CApi::Load(setup.library));
  ABSL_ASSIGN_OR_RETURN(CObject core, api.CreateCore(setup.is_simulated));
  const MutedStream muted(Stream::kOutput);
  ABSL_ASSIGN_OR_RETURN(CObject model, CreateObject(api, api.compile, api.free_model, core.get(),
                                                    PathText(setup.xml).c_str(), "NPU",
                                                    properties.size(), properties.data()));
  return std::make_unique<PluginAdapter>(api, std::move(core), std::move(model), context);
}

}  // namespace npuc::openvino
