#include <sys/sysctl.h>

#include <array>

#include "support/os/accelerators.h"

namespace npuc {
namespace {

std::string SysctlText(const char* name) {
  std::array<char, 256> text{};
  size_t size = text.size() - 1;
  return sysctlbyname(name, text.data(), &size, nullptr, 0) == 0 ? text.data() : "";
}

}  // namespace

Hardware QueryHardware() {
  return {Hardware::System::kMacOs, SysctlText("kern.osproductversion"),
          SysctlText("machdep.cpu.brand_string")};
}

}  // namespace npuc
