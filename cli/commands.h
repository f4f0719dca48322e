#pragma once

#include "cli/arguments.h"
#include "support/status.h"

namespace npuc::cli {

Status Run(const CompileArguments& arguments);

}  // namespace npuc::cli
