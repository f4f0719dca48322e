// What the operating system says of the machine's processors. The targets know what the ids mean.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace npuc {

// A device that may be an NPU.
struct Accelerator {
  bool has_driver() const { return is_compute_accelerator || !driver.empty(); }

  // In the form of Windows, such as PCI\VEN_1022&DEV_17F0&REV_10 or ACPI\QCOM0D0A; more may follow.
  // A device that Linux shows only in /dev has its name there.
  std::string id;
  // The driver's name on Linux, and its version on Windows. Empty if there is none.
  std::string driver = {};
  // Whether Windows lists it in the class ComputeAccelerator.
  bool is_compute_accelerator = false;
};

struct Hardware {
  enum class System : uint8_t { kLinux, kWsl, kWindows, kMacOs };

  System system;
  // The kernel's release on Linux, the build's number on Windows, and the version of macOS.
  std::string release = {};
  // The CPU's brand. Arm Linux has none, and gives "implementer 0x51 part 0x001" or the like.
  std::string processor = {};
  std::vector<Accelerator> accelerators = {};
};

// Neither function fails: what cannot be read is left empty.
Hardware QueryHardware();

// From the /sys, /proc and /dev below `root`. Works on every system.
Hardware ReadLinuxHardware(const std::filesystem::path& root);

}  // namespace npuc
