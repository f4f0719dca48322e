#include "exec/genai_library.h"

#include <absl/strings/str_replace.h>

#include <cstdlib>
#include <mutex>

#include "exec/session.h"
#include "support/os/process.h"
#include "support/paths.h"

namespace npuc {
namespace {

StatusOr<GenaiLibrary> LoadGenai() {
  // The library loads ONNX Runtime while it is itself being loaded, and could only abort there.
  ABSL_RETURN_IF_ERROR(LoadOnnxRuntime().status());
  SetVariable("ORT_LIB_PATH", OnnxRuntimeLibrary());
  const char* chosen = std::getenv("NPUC_ONNXRUNTIME_GENAI");
  LoadedLibrary library(
      chosen ? chosen : PathText(InstalledPath("lib") / SharedLibraryName("onnxruntime-genai")));
  GenaiLibrary genai{};
  library.Find("OgaSetTelemetryEnabled", genai.set_telemetry_enabled);
  library.Find("OgaShutdown", genai.shut_down);
  library.Find("OgaResultGetError", genai.result_error);
  library.Find("OgaDestroyResult", genai.destroy_result);
  library.Find("OgaCreateTokenizerFromPath", genai.create_tokenizer);
  library.Find("OgaDestroyTokenizer", genai.destroy_tokenizer);
  library.Find("OgaTokenizerEncode", genai.encode);
  library.Find("OgaTokenizerApplyChatTemplate", genai.apply_chat_template);
  library.Find("OgaUpdateTokenizerOptions", genai.update_options);
  library.Find("OgaCreateTokenizerStream", genai.create_stream);
  library.Find("OgaDestroyTokenizerStream", genai.destroy_stream);
  library.Find("OgaTokenizerStreamDecode", genai.decode);
  library.Find("OgaDestroyString", genai.destroy_string);
  library.Find("OgaCreateSequences", genai.create_sequences);
  library.Find("OgaDestroySequences", genai.destroy_sequences);
  library.Find("OgaSequencesGetSequenceCount", genai.sequence_size);
  library.Find("OgaSequencesGetSequenceData", genai.sequence_data);
  library.Find("OgaCreateConfig", genai.create_config);
  library.Find("OgaDestroyConfig", genai.destroy_config);
  library.Find("OgaConfigOverlay", genai.overlay_config);
  library.Find("OgaConfigClearProviders", genai.clear_providers);
  library.Find("OgaCreateModelFromConfig", genai.create_model);
  library.Find("OgaDestroyModel", genai.destroy_model);
  library.Find("OgaCreateGeneratorParams", genai.create_parameters);
  library.Find("OgaDestroyGeneratorParams", genai.destroy_parameters);
  library.Find("OgaCreateGenerator", genai.create_generator);
  library.Find("OgaDestroyGenerator", genai.destroy_generator);
  library.Find("OgaGenerator_AppendTokens", genai.append_tokens);
  library.Find("OgaGenerator_GenerateNextToken", genai.generate_token);
  library.Find("OgaGenerator_GetNextTokens", genai.get_next_tokens);
  library.Find("OgaGenerator_GetLogits", genai.get_logits);
  library.Find("OgaGenerator_SetLogits", genai.set_logits);
  library.Find("OgaTensorGetShape", genai.tensor_shape);
  library.Find("OgaTensorGetData", genai.tensor_data);
  library.Find("OgaDestroyTensor", genai.destroy_tensor);
  ABSL_RETURN_IF_ERROR(Within(library.status(), "reading a text needs onnxruntime-genai"));
  genai.set_telemetry_enabled(false);
  return genai;
}

}  // namespace

StatusOr<std::shared_ptr<const GenaiLibrary>> GenaiLibrary::Acquire() {
  static const StatusOr<GenaiLibrary> library = LoadGenai();
  ABSL_RETURN_IF_ERROR(library.status());
  static std::mutex mutex;
  static std::weak_ptr<const GenaiLibrary> in_use;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const GenaiLibrary> shared = in_use.lock();
  if (!shared) in_use = shared = {&*library, [](const GenaiLibrary* last) { last->shut_down(); }};
  return shared;
}

Status GenaiLibrary::Check(Result result) const {
  if (!result) return OkStatus();
  // An error in a template goes on to quote each line of the template that led to it.
  const std::string_view whole = result_error(result);
  const std::string message = absl::StrReplaceAll(
      whole.substr(0, whole.find(":\n", whole.find(" at row "))), {{"\n", " "}});
  destroy_result(result);
  return BadInput("onnxruntime-genai says: ", message);
}

}  // namespace npuc
