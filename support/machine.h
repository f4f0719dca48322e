// The machine that npuc runs on, or the recording of another that NPUC_MACHINE names.
// docs/4-reference/cli.md describes a recording.
#pragma once

#include "support/os/accelerators.h"
#include "support/system.h"

namespace npuc {

// Empty if the variable is not set.
std::string EnvironmentText(const char* name);

// The folder that stands for "/": the recording's, if there is one.
fs::path MachineRoot();

// Fails only for a faulty recording.
StatusOr<Hardware> ThisMachine();

// "linux", "wsl", "windows" or "macos".
std::string_view Name(Hardware::System system);

// Such as "windows 26100, AMD Ryzen AI 9 HX 370". It says so if the hardware is a recording.
std::string Describe(const Hardware& hardware);

// The first accelerator whose id starts with `prefix`, or null.
const Accelerator* FindAccelerator(const Hardware& hardware, std::string_view prefix);

}  // namespace npuc
