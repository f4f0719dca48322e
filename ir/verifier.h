#pragma once

#include "ir/graph.h"

namespace npuc {

// Checks the IR's invariants: values are defined once and before their uses, use lists are
// complete, constants have their tensor's type, and each operator's domain is imported.
Status Verify(const Model& model);

}  // namespace npuc
