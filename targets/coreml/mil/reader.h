#pragma once

#include "support/system.h"
#include "targets/coreml/mil/program.h"

namespace npuc::mil {

// Reads a model.mlmodel of the operators that npuc writes, and checks every type that it declares,
// and its description. Weights stay in `blobs`.
StatusOr<Program> Parse(std::string_view bytes, const std::shared_ptr<const File>& blobs);

}  // namespace npuc::mil
