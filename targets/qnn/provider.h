// ONNX Runtime's QNN provider, of which npuc uses the user's own copy through its documented
// options.
#pragma once

#include "exec/session.h"
#include "targets/info.h"
#include "targets/qnn/layout.h"

namespace npuc::qnn {

inline constexpr char kProviderName[] = "QNNExecutionProvider";

// The provider's options for genai_config.json. `is_prepared` is for a model that holds a binary.
std::map<std::string, std::string> ProviderOptions(const Layout& layout, bool is_prepared);

// The library's place in the folder of the package onnxruntime_qnn.
fs::path ProviderIn(const fs::path& package);

// The library that --qnn-provider names, by itself or by its folder. Empty without the option.
StatusOr<fs::path> FindProvider(const OptionValues& values);

// For a context or an iterator of the bundle in `folder`.
SessionSetup SetupFor(const fs::path& library, const fs::path& folder, const Layout& layout,
                      bool is_prepared);

// Has the provider compile each of the `stages` in `folder` that is for the NPU. Gives the new
// files' names.
StatusOr<std::vector<std::string>> Prepare(const fs::path& library, const fs::path& folder,
                                           const Layout& layout, std::span<const Stage> all_stages);

}  // namespace npuc::qnn
