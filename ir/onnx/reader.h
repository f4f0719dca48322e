#pragma once

#include "ir/graph.h"
#include "support/system.h"

namespace npuc {

// Loads a model with the types that it declares. Weights stay in their files, which are only
// checked to be long enough. Nodes that are out of order get sorted.
StatusOr<Model> LoadOnnx(const fs::path& path);

// The data files that a model's tensors lie in, as the model names them.
StatusOr<std::vector<std::string>> ListExternalData(const fs::path& path);

}  // namespace npuc
