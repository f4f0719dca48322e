#include "targets/ryzenai/bins/installation.h"

#include <fstream>

#include "support/os/process.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("AMD's bins are found where it installs them") {
  const auto machine = Must(TempFolder::Create());
  const fs::path root = machine->path();
  const auto install = [&](const char* folder) {
    fs::create_directories(root / folder);
    const fs::path archive = root / folder / "dyn_bins.zip";
    std::ofstream(archive) << folder;
    return archive;
  };
  const auto found = [&] { return ryzenai::FindBinsOfThisMachine(root); };
  for (const char* variable : {"RYZEN_AI_INSTALLATION_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"})
    SetVariable(variable, "");

  install("opt/amd/rocm");
  CHECK(found() == std::nullopt);
  // Each installation outranks those before it.
  for (const char* folder :
       {"opt/amd/Ryzen_AI-1.9.0/venv/share/bins", "mnt/c/Program Files/RyzenAI/1.8.0/deployment",
        "mnt/c/Program Files/RyzenAI/ryzen-ai-1.9.0/Lib/site-packages/ryzenai_dynamic_dispatch/bin",
        "mnt/c/Program Files/RyzenAI/1.10.0/deployment"}) {
    const fs::path archive = install(folder);
    CHECK(found() == archive);
  }

  const fs::path active = install("venv/lib/python3.12/site-packages/ryzenai_dynamic_dispatch");
  SetVariable("VIRTUAL_ENV", (root / "venv").string());
  CHECK(found() == active);
  SetVariable("VIRTUAL_ENV", "");

  const fs::path named = install("mnt/d/Tools/Ryzen AI/deployment");
  SetVariable("RYZEN_AI_INSTALLATION_PATH", R"(D:\Tools\Ryzen AI\)");
  CHECK(found() == named);
  SetVariable("RYZEN_AI_INSTALLATION_PATH", "");
}

}  // namespace
}  // namespace npuc::testing
