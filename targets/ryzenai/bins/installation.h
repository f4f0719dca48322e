#pragma once

#include "support/system.h"

namespace npuc::ryzenai {

// The dyn_bins.zip in or below a folder of AMD's software, or nothing. The copy in `deployment`
// wins, and then the shallowest. Two that tie and differ are an error that names both.
StatusOr<std::optional<fs::path>> FindInstalledBins(const fs::path& folder);

}  // namespace npuc::ryzenai
