#pragma once

#include "frontends/input.h"
#include "frontends/source.h"

namespace npuc {

// Loads an ONNX export as it is in the file, with no types inferred yet.
StatusOr<Source> OpenExport(const Input& input);

}  // namespace npuc
