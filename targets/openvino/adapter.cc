#include "targets/openvino/adapter.h"

#include <absl/strings/ascii.h>

#include <numeric>

#include "exec/array.h"
#include "ir/interface.h"
#include "passes/core/contract.h"
#include "support/loaded_library.h"
#include "support/os/process.h"
#include "support/paths.h"
#include "targets/openvino/ir/format.h"

namespace npuc::openvino {
namespace {

// The part of OpenVINO's C interface that npuc calls. Each function gives 0 on success.
struct CApi {
  struct Property {
    const char* key;
    const char* value;
  };
  struct Shape {
    int64_t rank;
    int64_t* dims;
  };
  // Values of ov_element_type_e.
  static constexpr int kI32 = 9;
  static constexpr int kI64 = 10;

  static StatusOr<CApi> Load(const fs::path& file);

  Status Check(int code) const {
    if (code == 0) return OkStatus();
    const char* text = last_error();
    std::string message = text ? text : StrCat("error ", code);
    free_text(text);
    std::ranges::replace(message, '\n', ' ');
    absl::RemoveExtraAsciiWhitespace(&message);
    return BadInput("OpenVINO says: ", message);
  }

  const char* (*last_error)();
  void (*free_text)(const char* text);
  int (*create_core)(void** core);
  void (*free_core)(void* core);
  int (*set_properties)(const void* core, const char* device, size_t count, const Property* list);
  int (*compile)(const void* core, const char* file, const char* device, size_t count,
                 const Property* list, void** model);
  void (*free_model)(void* model);
  int (*create_request)(const void* model, void** request);
  void (*free_request)(void* request);
  int (*set_tensor)(void* request, const char* name, const void* tensor);
  int (*infer)(void* request);
  int (*get_tensor)(const void* request, const char* name, void** tensor);
  int (*create_tensor)(int type, Shape shape, void** tensor);
  int (*tensor_data)(const void* tensor, void** data);
  int (*tensor_size)(const void* tensor, size_t* elements);
  void (*free_tensor)(void* tensor);
};

StatusOr<CApi> CApi::Load(const fs::path& file) {
  LoadedLibrary library(PathText(file));
  CApi api{};
  library.Find("ov_get_last_err_msg", api.last_error);
  library.Find("ov_free", api.free_text);
  library.Find("ov_core_create", api.create_core);
  library.Find("ov_core_free", api.free_core);
  library.Find("ov_core_set_properties", api.set_properties);
  library.Find("ov_core_compile_model_from_file_props", api.compile);
  library.Find("ov_compiled_model_free", api.free_model);
  library.Find("ov_compiled_model_create_infer_request", api.create_request);
  library.Find("ov_infer_request_free", api.free_request);
  library.Find("ov_infer_request_set_tensor", api.set_tensor);
  library.Find("ov_infer_request_infer", api.infer);
  library.Find("ov_infer_request_get_tensor", api.get_tensor);
  library.Find("ov_tensor_create", api.create_tensor);
  library.Find("ov_tensor_data", api.tensor_data);
  library.Find("ov_tensor_get_size", api.tensor_size);
  library.Find("ov_tensor_free", api.free_tensor);
  ABSL_RETURN_IF_ERROR(Within(library.status(), "npuc needs OpenVINO 2026.4 or later"));
  return api;
}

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
    ABSL_RETURN_IF_ERROR(api_.Check(api_.infer(request_.get())));
    ABSL_ASSIGN_OR_RETURN(
        const CObject logits,
        CreateObject(api_, api_.get_tensor, api_.free_tensor, request_.get(), kLogitsName));
    void* data = nullptr;
    size_t size = 0;
    ABSL_RETURN_IF_ERROR(api_.Check(api_.tensor_data(logits.get(), &data)));
    ABSL_RETURN_IF_ERROR(api_.Check(api_.tensor_size(logits.get(), &size)));
    return std::vector(static_cast<float*>(data), static_cast<float*>(data) + size);
  }

  Status Feed(const std::string& name, Array array) {
    ABSL_ASSIGN_OR_RETURN(const CObject tensor,
                          CreateObject(api_, api_.create_tensor, api_.free_tensor,
                                       array.dtype == DType::kInt32 ? CApi::kI32 : CApi::kI64,
                                       CApi::Shape{std::ssize(array.dims), array.dims.data()}));
    void* data = nullptr;
    ABSL_RETURN_IF_ERROR(api_.Check(api_.tensor_data(tensor.get(), &data)));
    std::ranges::copy(array.bytes, static_cast<char*>(data));
    return api_.Check(api_.set_tensor(request_.get(), name.c_str(), tensor.get()));
  }

  CApi api_;
  CObject core_;
  CObject model_;
  CObject request_{nullptr, nullptr};
};

// The CPU plugin would round activations and the KV cache to 8 bits.
constexpr CApi::Property kCpuInFp32[] = {{"INFERENCE_PRECISION_HINT", "f32"},
                                         {"KV_CACHE_PRECISION", "f32"},
                                         {"DYNAMIC_QUANTIZATION_GROUP_SIZE", "0"}};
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
  ABSL_ASSIGN_OR_RETURN(CObject core, CreateObject(api, api.create_core, api.free_core));
  if (setup.is_simulated) {
    ABSL_RETURN_IF_ERROR(
        api.Check(api.set_properties(core.get(), "CPU", std::size(kCpuInFp32), kCpuInFp32)));
  }
  const MutedStream muted(Stream::kOutput);
  ABSL_ASSIGN_OR_RETURN(CObject model, CreateObject(api, api.compile, api.free_model, core.get(),
                                                    PathText(setup.xml).c_str(), "NPU",
                                                    properties.size(), properties.data()));
  return std::make_unique<PluginAdapter>(api, std::move(core), std::move(model), context);
}

}  // namespace npuc::openvino
