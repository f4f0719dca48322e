// Intel's NPU in this machine, and where OpenVINO is installed.
#pragma once

#include "targets/host.h"

namespace npuc::openvino {

std::optional<HostNpu> FindNpu(const Hardware& hardware);

// The library of OpenVINO's C interface, from Intel's archive or from the package openvino.
Software FindOpenVino();

}  // namespace npuc::openvino
