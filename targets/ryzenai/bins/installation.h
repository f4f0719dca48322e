#pragma once

#include "support/system.h"

namespace npuc::ryzenai {

// The dyn_bins.zip in or below a folder of AMD's software, or nothing. The copy in `deployment`
// wins, and then the shallowest. Two that tie and differ are an error that names both.
StatusOr<std::optional<fs::path>> FindInstalledBins(const fs::path& folder);

// The dyn_bins.zip of the installation that RYZEN_AI_INSTALLATION_PATH names, of a Python
// environment, or of the newest Ryzen AI in its usual folder. `root` stands for "/".
std::optional<fs::path> FindBinsOfThisMachine(const fs::path& root);

// The library of the RyzenAI provider: the one that RYZENAI_EP_PATH names, or in those same places.
std::optional<fs::path> FindProviderOfThisMachine(const fs::path& root);

}  // namespace npuc::ryzenai
