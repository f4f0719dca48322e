// Qualcomm's NPU in this machine, and where its provider is installed.
#pragma once

#include "support/option.h"
#include "targets/host.h"

namespace npuc::qnn {

std::optional<HostNpu> FindNpu(const Hardware& hardware);

// The provider of the package onnxruntime-qnn.
Software FindInstalledProvider();

// The provider that --qnn-provider names, or else the installed one. Its build for x86 Linux is the
// simulator.
StatusOr<Software> FindProviderFor(RunsOn device, const Hardware& hardware,
                                   const OptionValues& values);

}  // namespace npuc::qnn
