// Runs a bundle's IR on OpenVINO's NPU plugin, with the settings of OpenVINO GenAI.
#pragma once

#include "targets/host.h"

namespace npuc::openvino {

struct PluginSetup {
  // OpenVINO's C library, of release 2026.4 or later.
  fs::path library;
  fs::path xml;
  int64_t max_seq_len;
  size_t layers;
  // Whether the plugin's parts run on the CPU, in the NPU's place.
  bool is_simulated;
};

StatusOr<std::unique_ptr<LanguageModel>> LoadOnPlugin(const PluginSetup& setup,
                                                      const LoadOptions& options);

}  // namespace npuc::openvino
