#include "targets/openvino/host.h"

#include <absl/strings/match.h>

#include "support/paths.h"
#include "support/python_packages.h"

namespace npuc::openvino {

std::optional<HostNpu> FindNpu(const Hardware& hardware) {
  constexpr std::pair<const char*, const char*> kChips[] = {
      {"7D1D", "Meteor Lake"},  {"AD1D", "Arrow Lake"},   {"643E", "Lunar Lake"},
      {"B03E", "Panther Lake"}, {"FD3E", "Wildcat Lake"}, {"D71D", "Nova Lake"}};
  for (const auto& [id, chip] : kChips) {
    const Accelerator* device = FindAccelerator(hardware, StrCat(R"(PCI\VEN_8086&DEV_)", id));
    if (!device) continue;
    HostNpu npu{chip, *device};
    if (!device->has_driver()) npu.obstacle = "it has no driver; install Intel's NPU driver";
    return npu;
  }
  if (hardware.system == Hardware::System::kWsl &&
      absl::StrContains(hardware.processor, "Core(TM) Ultra"))
    return HostNpu{"Core Ultra"};
  return std::nullopt;
}

Software FindOpenVino() {
  Software runtime{.role = Software::Role::kRuntime,
                   .name = "OpenVINO",
                   .remedy = R"(pip install "openvino>=2026.4")"};
  std::vector<fs::path> folders;
  if (const std::string archive = EnvironmentText("INTEL_OPENVINO_DIR"); !archive.empty()) {
    for (const char* folder : {"runtime/lib/intel64", "runtime/bin/intel64/Release"})
      folders.push_back(PathFromText(archive) / folder);
  }
  for (const fs::path& package : FindPythonPackage("openvino")) folders.push_back(package / "libs");
  for (const fs::path& folder : folders) {
    // On Linux, the file's name ends in the release's number.
    const std::vector<fs::path> files = NewestFirst(folder, SharedLibraryName("openvino_c"));
    if (files.empty()) continue;
    runtime.path = files.front();
    runtime.version = PackageVersion(folder.parent_path());
    break;
  }
  return runtime;
}

}  // namespace npuc::openvino
