// --max-size: chooses the formats that lose least within a size.
#pragma once

#include "targets/target.h"

namespace npuc {

struct SizeChoice {
  // The given options with the choice added, and with no max_size.
  BuildOptions options;
  // The words that would add the same on a command line, quoted for a shell.
  std::string flags;
  std::vector<std::string> warnings = {};
};

// Leaves the formats that `options` name as they are, and the source as it was. Fails the check,
// with the least size that is possible, if no choice is small enough.
StatusOr<SizeChoice> FitToSize(const Target& target, Source& source, const BuildOptions& options);

}  // namespace npuc
