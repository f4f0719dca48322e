#include "support/machine.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "support/json.h"
#include "support/paths.h"

namespace npuc {
namespace {

constexpr const char* kRecordingVariable = "NPUC_MACHINE";
// In the order of Hardware::System.
constexpr std::array<std::string_view, 4> kSystemNames = {"linux", "wsl", "windows", "macos"};

StatusOr<Hardware> ReadHardwareFile(const fs::path& file) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kMiB));
  ABSL_ASSIGN_OR_RETURN(const Json json, ParseJsonObject(text));
  try {
    const size_t system =
        std::ranges::find(kSystemNames, json.value("system", "")) - kSystemNames.begin();
    if (system == kSystemNames.size())
      return BadInput("its system must be one of ", absl::StrJoin(kSystemNames, ", "));
    Hardware hardware{static_cast<Hardware::System>(system), json.value("release", ""),
                      json.value("processor", "")};
    for (const Json& each : json.value("devices", Json::array())) {
      hardware.accelerators.push_back({each.at("id").get<std::string>(), each.value("driver", ""),
                                       each.value("class", "") == "ComputeAccelerator"});
    }
    return hardware;
  } catch (const Json::exception& error) {
    return BadInput(error.what());
  }
}

}  // namespace

std::string EnvironmentText(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

fs::path MachineRoot() {
  const std::string recording = EnvironmentText(kRecordingVariable);
  return PathFromText(recording.empty() ? "/" : recording);
}

StatusOr<Hardware> ThisMachine() {
  if (EnvironmentText(kRecordingVariable).empty()) return QueryHardware();
  const fs::path root = MachineRoot();
  std::error_code ignored;
  if (!fs::is_directory(root, ignored))
    return BadInput(kRecordingVariable, ": ", PathText(root), " is not a folder");
  const fs::path file = root / "hardware.json";
  if (!fs::exists(file, ignored)) return ReadLinuxHardware(root);
  return Within(ReadHardwareFile(file), kRecordingVariable, ": ", PathText(file));
}

std::string_view Name(Hardware::System system) { return kSystemNames[static_cast<size_t>(system)]; }

std::string Describe(const Hardware& hardware) {
  return StrCat(Name(hardware.system), " ", hardware.release, ", ",
                absl::StripAsciiWhitespace(hardware.processor),
                EnvironmentText(kRecordingVariable).empty()
                    ? ""
                    : StrCat(" (not this machine, but the recording in ", kRecordingVariable, ")"));
}

const Accelerator* FindAccelerator(const Hardware& hardware, std::string_view prefix) {
  for (const Accelerator& each : hardware.accelerators) {
    if (absl::StartsWithIgnoreCase(each.id, prefix)) return &each;
  }
  return nullptr;
}

}  // namespace npuc
