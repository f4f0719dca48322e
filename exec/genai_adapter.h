// Runs a bundle's folder on onnxruntime-genai, as an app does. The providers of AMD and Qualcomm
// are its plugins.
#pragma once

#include "exec/language_model.h"
#include "support/json.h"
#include "support/system.h"

namespace npuc {

// How a command wants a vendor's runtime to load a bundle.
struct LoadOptions {
  // For ONNX Runtime's environment, if this starts it. 0 means one for each core.
  int threads = 0;
  // All the tokens that will run, if they are known. They may then include end and pad tokens.
  std::span<const int64_t> known_tokens = {};
};

struct GenaiModelSetup {
  fs::path folder;
  // If not empty, the decoder runs on the CPU, and these entries change its session's options.
  Json cpu_session = Json::object();
  // While the model loads. The runtime finds some files only there.
  fs::path working_folder = {};
  // The most tokens that the runtime adds to a prompt.
  int64_t padding = 0;
  int64_t rope_switch = 0;
};

// Refuses a genai_config.json that would have the runtime load a library of the bundle's choice.
StatusOr<std::unique_ptr<LanguageModel>> LoadOnGenai(const GenaiModelSetup& setup,
                                                     const LoadOptions& options);

}  // namespace npuc
