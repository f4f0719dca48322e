#pragma once

#include "ir/graph.h"
#include "support/system.h"

namespace npuc::mil {

// Reads a model.mlmodel of the operators that npuc writes, and checks every type that it declares.
// Weights stay in `blobs`.
StatusOr<Model> Parse(std::string_view bytes, const std::shared_ptr<const File>& blobs);

}  // namespace npuc::mil
