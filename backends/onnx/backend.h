// The decoder graph as it is, for stock ONNX Runtime and onnxruntime-genai.
#pragma once

#include "backends/build.h"
#include "frontends/source.h"
#include "passes/pass_manager.h"

namespace npuc::stock_onnx {

// Runs the strategy on the source, but for the passes that are for a target.
StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks);

}  // namespace npuc::stock_onnx
