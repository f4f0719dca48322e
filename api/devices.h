// `npuc devices`, and what the other commands make of this machine's NPU.
#pragma once

#include "targets/target.h"

namespace npuc {

struct FoundNpu {
  // Such as "Intel Lunar Lake".
  std::string Title() const { return StrCat(target->info().maker, " ", npu.chip); }
  // Those that matter on this machine. Searches the disk.
  std::vector<Software> FindSoftware(const Hardware& hardware) const;

  const Target* target;
  HostNpu npu;
};

struct Devices {
  Hardware hardware;
  std::vector<FoundNpu> npus;
};

// Asks the system, and searches no folder.
StatusOr<Devices> FindDevices();

// The flags that `npuc compile` takes by default for the NPU, such as "--target qnn --chip
// x-elite".
std::string DefaultFlagsOf(const HostNpu& npu, const Target& target);

std::string ToJson(const Devices& devices);

// Unless `values` name a target, adds those that make a build suit this machine's NPU. Gives a line
// that explains the choice, which is empty on a machine with no NPU.
StatusOr<std::string> ChooseTarget(OptionValues& values);

// A way to run a bundle on its NPU, or on what stands for that.
struct DeviceChoice {
  // Such as "the NPU (Intel Lunar Lake)" or "Qualcomm's simulator, not an NPU".
  std::string where;
  // The NPU's id and driver. Empty for a simulator.
  Accelerator device;
  VendorRuntime runtime;
};

// `device` is not the CPU. The error says why the bundle cannot run there. The result refers to the
// artifact.
StatusOr<DeviceChoice> ChooseDevice(const Devices& devices, RunsOn device, const Manifest& manifest,
                                    const Artifact& artifact, const OptionValues& values = {});

// Where a bundle runs.
struct RunDevice {
  RunsOn kind = RunsOn::kCpu;
  // Such as "the NPU (Intel Lunar Lake)", or "the CPU, since ...".
  std::string description = "the CPU";
  // Whether the machine has no NPU and no device was asked for, so that nothing else was likely.
  bool is_obvious = false;
};

// Calls `load` with the vendor's runtime for the `wanted` device. With none, that is the NPU, and
// any failure gives the CPU, on which the caller then loads the bundle. `log` may be empty.
StatusOr<RunDevice> LoadOnDevice(std::optional<RunsOn> wanted, const Manifest& manifest,
                                 const Artifact& artifact,
                                 const std::function<void(std::string_view)>& log,
                                 absl::FunctionRef<Status(const VendorRuntime&)> load);

// `name` is one of kRunsOnNames.
RunsOn RunsOnNamed(std::string_view name);

}  // namespace npuc
