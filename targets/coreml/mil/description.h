#pragma once

#include "targets/coreml/mil/program.h"
#include "targets/coreml/mil/program.pb.h"

namespace npuc::mil {

// The part of a model that tells its callers the functions, inputs, outputs and states.
wire::Description DescriptionOf(const Program& program);

}  // namespace npuc::mil
