// Qualcomm's NPU in this machine, and where its provider is installed.
#pragma once

#include "targets/host.h"

namespace npuc::qnn {

std::optional<HostNpu> FindNpu(const Hardware& hardware);

// The provider of the package onnxruntime-qnn.
Software FindInstalledProvider();

}  // namespace npuc::qnn
