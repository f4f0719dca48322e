#pragma once

#include "targets/build.h"
#include "targets/coreml/mil/program.h"

namespace npuc::coreml {

// Adds a package's files to the build, and its matmuls to the manifest. The report gets the
// operators that are known to leave the Neural Engine, and a warning for each exceeded limit, which
// ends with `remedy` if that is an axis.
Status AddPackage(const mil::Program& program, const std::string& name, std::string_view remedy,
                  Build& build);

}  // namespace npuc::coreml
