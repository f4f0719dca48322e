// Finds what pip has installed, without starting Python.
#pragma once

#include <vector>

#include "support/system.h"

namespace npuc {

// The entries of `folder` whose names hold `word` in any case, the highest version first.
std::vector<fs::path> NewestFirst(const fs::path& folder, std::string_view word = "");

// The folders of packages that a Python environment of any system has below its `prefix`.
std::vector<fs::path> SitePackagesOf(const fs::path& prefix);

// The folders of the package `module`, best first: in PYTHONPATH, beside npuc's own wheel, in the
// active environment, in those of the Pythons on PATH, and among the user's packages.
std::vector<fs::path> FindPythonPackage(std::string_view module);

// The version that pip recorded beside a package's folder. Empty if there is none.
std::string PackageVersion(const fs::path& package);

}  // namespace npuc
