// clang-format off: cfgmgr32.h needs windows.h.
#include <windows.h>
#include <cfgmgr32.h>
// clang-format on

#include <array>
#include <cstring>

#include "support/os/accelerators.h"

namespace npuc {
namespace {

constexpr const char* kComputeAcceleratorClass = "{f01a9d53-3ff6-48d2-9f97-c8a7004be10c}";

std::string RegistryText(const std::string& key, const char* name) {
  std::array<char, 256> text{};
  DWORD size = text.size();
  const LSTATUS status = RegGetValueA(HKEY_LOCAL_MACHINE, key.c_str(), name, RRF_RT_REG_SZ, nullptr,
                                      text.data(), &size);
  return status == ERROR_SUCCESS ? text.data() : "";
}

// The device's own key names its driver's key.
std::string DriverVersion(const std::string& id) {
  const std::string system = R"(SYSTEM\CurrentControlSet\)";
  const std::string key = RegistryText(system + R"(Enum\)" + id, "Driver");
  return key.empty() ? "" : RegistryText(system + R"(Control\Class\)" + key, "DriverVersion");
}

void AddPresentDevices(const char* filter, ULONG kind, std::vector<Accelerator>& devices) {
  const ULONG flags = kind | CM_GETIDLIST_FILTER_PRESENT;
  ULONG size = 0;
  if (CM_Get_Device_ID_List_SizeA(&size, filter, flags) != CR_SUCCESS) return;
  std::string ids(size, '\0');
  if (CM_Get_Device_ID_ListA(filter, ids.data(), size, flags) != CR_SUCCESS) return;
  for (const char* id = ids.c_str(); *id != '\0'; id += std::strlen(id) + 1)
    devices.push_back({id, DriverVersion(id), kind == CM_GETIDLIST_FILTER_CLASS});
}

}  // namespace

Hardware QueryHardware() {
  Hardware hardware{
      Hardware::System::kWindows,
      RegistryText(R"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)", "CurrentBuildNumber"),
      RegistryText(R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", "ProcessorNameString")};
  AddPresentDevices(kComputeAcceleratorClass, CM_GETIDLIST_FILTER_CLASS, hardware.accelerators);
  // An NPU that lacks its driver is in no class.
  AddPresentDevices("PCI", CM_GETIDLIST_FILTER_ENUMERATOR, hardware.accelerators);
  return hardware;
}

}  // namespace npuc
