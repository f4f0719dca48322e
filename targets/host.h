// What a target says of the machine that npuc runs on, and of its vendor's software there.
#pragma once

#include "exec/encoder/runner.h"
#include "exec/genai_adapter.h"
#include "support/machine.h"
#include "support/paths.h"

namespace npuc {

struct HostNpu {
  // Such as "Lunar Lake".
  std::string chip;
  // The id is empty if the chip was told from the CPU's name.
  Accelerator device = {};
  // Why the chip takes none of the target's bundles. Empty if it takes them.
  std::string unsupported = {};
  // Why `npuc run` cannot use the chip on this machine, whatever the bundle. Empty if it can.
  std::string obstacle = {};
  // The flags and values with which a build suits this chip and system.
  std::vector<std::pair<std::string_view, std::string>> flags = {};
};

// Something of the vendor's that a build or a run needs.
struct Software {
  enum class Role : uint8_t { kRuntime, kKernels };

  std::string_view role_name() const { return role == Role::kRuntime ? "runtime" : "kernels"; }
  // The name, the version and the path.
  std::string ToString() const {
    return StrCat(name, version.empty() ? "" : " ", version, ", ", PathText(path));
  }
  // A system failure that says what to install, unless the software is installed.
  Status Require() const {
    return path.empty() ? SystemFailure(name, " is not installed; ", remedy) : OkStatus();
  }

  Role role;
  std::string_view name;
  // The command or the steps that install it.
  std::string_view remedy;
  // Empty if it was not found, and the version also if it is not known.
  fs::path path = {};
  std::string version = {};
};

// The values of --device.
enum class RunsOn : uint8_t { kNpu, kSimulator, kCpu };
inline constexpr std::array<std::string_view, 3> kRunsOnNames = {"npu", "simulator", "cpu"};

// A vendor's runtime that is installed, and that takes the bundle as far as can be told unloaded.
struct VendorRuntime {
  // For a simulator, what stands for the NPU, such as "Qualcomm's simulator".
  std::string simulator;
  Software software;
  // The first is set for a decoder, and the second for an encoder.
  std::function<StatusOr<std::unique_ptr<LanguageModel>>(const LoadOptions&)> load = {};
  std::function<StatusOr<LoadedEncoder>(const LoadOptions&)> load_encoder = {};
  // Whether the very operators compute that `npuc validate` runs on the CPU.
  bool is_reference = false;
};

}  // namespace npuc
