// AMD's NPU in this machine, and the adapter for its runtime.
#pragma once

#include "targets/host.h"
#include "targets/ryzenai/bundle.h"

namespace npuc::ryzenai {

std::optional<HostNpu> FindNpu(const Hardware& hardware);

// The RyzenAI provider, and the kernel library.
std::vector<Software> FindSoftware();

// onnxruntime-genai with the RyzenAI provider, or with the CPU operator library as the simulator.
StatusOr<VendorRuntime> FindRuntime(const Bundle& bundle, RunsOn device, const Hardware& hardware);

}  // namespace npuc::ryzenai
