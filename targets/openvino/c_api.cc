#include "targets/openvino/c_api.h"

#include <absl/strings/ascii.h>

#include "support/paths.h"

namespace npuc::openvino {

StatusOr<CApi> CApi::Load(const fs::path& file) {
  LoadedLibrary library(PathText(file));
  CApi api{};
  library.Find("ov_get_last_err_msg", api.last_error);
  library.Find("ov_free", api.free_text);
  library.Find("ov_core_create", api.create_core);
  library.Find("ov_core_free", api.free_core);
  library.Find("ov_core_set_properties", api.set_properties);
  library.Find("ov_core_compile_model_from_file_props", api.compile);
  library.Find("ov_core_read_model", api.read_graph);
  library.Find("ov_model_reshape_input_by_name", api.reshape);
  library.Find("ov_core_compile_model_props", api.compile_graph);
  library.Find("ov_model_free", api.free_graph);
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

Status CApi::Check(int code) const {
  if (code == 0) return OkStatus();
  const char* text = last_error();
  std::string message = text ? text : StrCat("error ", code);
  free_text(text);
  std::ranges::replace(message, '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&message);
  return BadInput("OpenVINO says: ", message);
}

StatusOr<CObject> CApi::CreateCore(bool is_simulated) const {
  // The CPU plugin would round activations and the KV cache to 8 bits.
  constexpr Property kCpuInFp32[] = {{"INFERENCE_PRECISION_HINT", "f32"},
                                     {"KV_CACHE_PRECISION", "f32"},
                                     {"DYNAMIC_QUANTIZATION_GROUP_SIZE", "0"}};
  ABSL_ASSIGN_OR_RETURN(CObject core, CreateObject(*this, create_core, free_core));
  if (is_simulated)
    ABSL_RETURN_IF_ERROR(
        Check(set_properties(core.get(), "CPU", std::size(kCpuInFp32), kCpuInFp32)));
  return core;
}

Status CApi::Feed(void* request, const std::string& name, Array array) const {
  ABSL_ASSIGN_OR_RETURN(
      const CObject tensor,
      CreateObject(*this, create_tensor, free_tensor, array.dtype == DType::kInt32 ? kI32 : kI64,
                   Shape{std::ssize(array.dims), array.dims.data()}));
  void* data = nullptr;
  ABSL_RETURN_IF_ERROR(Check(tensor_data(tensor.get(), &data)));
  std::ranges::copy(array.bytes, static_cast<char*>(data));
  return Check(set_tensor(request, name.c_str(), tensor.get()));
}

StatusOr<std::vector<float>> CApi::Infer(void* request, const char* output) const {
  ABSL_RETURN_IF_ERROR(Check(infer(request)));
  ABSL_ASSIGN_OR_RETURN(const CObject tensor,
                        CreateObject(*this, get_tensor, free_tensor, request, output));
  void* data = nullptr;
  size_t size = 0;
  ABSL_RETURN_IF_ERROR(Check(tensor_data(tensor.get(), &data)));
  ABSL_RETURN_IF_ERROR(Check(tensor_size(tensor.get(), &size)));
  return std::vector(static_cast<float*>(data), static_cast<float*>(data) + size);
}

}  // namespace npuc::openvino
