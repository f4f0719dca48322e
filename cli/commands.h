#pragma once

#include "cli/arguments.h"
#include "support/status.h"

namespace npuc::cli {

Status Run(const CompileArguments& arguments);
Status Run(const RunArguments& arguments);
Status Run(const EncodeArguments& arguments);
Status Run(const ValidateArguments& arguments);
Status Run(const EvalArguments& arguments);
Status Run(const InspectArguments& arguments);
Status Run(const DiffArguments& arguments);
Status Run(const DevicesArguments& arguments);
Status Run(const PassesArguments& arguments);

}  // namespace npuc::cli
