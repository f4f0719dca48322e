#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <fstream>
#include <map>

#include "support/os/accelerators.h"
#include "support/paths.h"

namespace npuc {
namespace {

// The kernel's files misstate their size, so ReadFile() cannot read them.
std::string FirstLine(const fs::path& file) {
  std::ifstream stream(file);
  std::string line;
  std::getline(stream, line);
  return line;
}

// The keys and values of the lines up to the first blank one.
std::map<std::string, std::string> FirstRecord(const fs::path& file, char separator) {
  std::map<std::string, std::string> fields;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line) && !line.empty();) {
    const std::pair<std::string_view, std::string_view> field =
        absl::StrSplit(line, absl::MaxSplits(separator, 1));
    fields.emplace(absl::StripAsciiWhitespace(field.first),
                   absl::StripAsciiWhitespace(field.second));
  }
  return fields;
}

std::string ProcessorIn(const fs::path& cpuinfo) {
  auto cpu = FirstRecord(cpuinfo, ':');
  if (!cpu.contains("CPU implementer")) return cpu["model name"];
  return StrCat("implementer ", cpu["CPU implementer"], " part ", cpu["CPU part"]);
}

Accelerator PciDeviceIn(const fs::path& folder) {
  auto event = FirstRecord(folder / "uevent", '=');
  const std::string revision = FirstLine(folder / "revision");
  return {StrCat(R"(PCI\VEN_)", absl::StrReplaceAll(event["PCI_ID"], {{":", "&DEV_"}}), "&REV_",
                 absl::AsciiStrToUpper(absl::StripPrefix(revision, "0x"))),
          event["DRIVER"]};
}

}  // namespace

Hardware ReadLinuxHardware(const fs::path& root) {
  Hardware hardware{Hardware::System::kLinux, FirstLine(root / "proc/sys/kernel/osrelease"),
                    ProcessorIn(root / "proc/cpuinfo")};
  if (absl::StrContainsIgnoreCase(hardware.release, "microsoft"))
    hardware.system = Hardware::System::kWsl;
  // Unlike /sys/class/accel, the bus also has the devices that lack their driver.
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(root / "sys/bus/pci/devices", absent))
    hardware.accelerators.push_back(PciDeviceIn(entry.path()));
  for (const char* node : {"fastrpc-cdsp", "fastrpc-cdsp-secure"}) {
    if (fs::exists(root / "dev" / node, absent)) hardware.accelerators.push_back({node, "fastrpc"});
  }
  return hardware;
}

}  // namespace npuc
