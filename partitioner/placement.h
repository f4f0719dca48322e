#pragma once

#include "partitioner/device.h"

namespace npuc {

enum class Device : uint8_t { kCpu, kNpu };

inline std::string_view Name(Device device) { return device == Device::kNpu ? "npu" : "cpu"; }

// Where a node of the lowered graph runs.
Device DeviceOf(const Node& node);

// For a target whose NPU runs stock operators, so that DeviceOf() cannot tell.
using Placement = absl::FunctionRef<Device(const Node&)>;

// Why a node of the lowered graph was left on the CPU.
std::string CpuReason(const Node& node, const DeviceSupport& device);

}  // namespace npuc
