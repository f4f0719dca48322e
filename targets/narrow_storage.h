// ONNX Runtime's CPU kernels want their scales and float matrices in fp32, though 16 bits hold them
// exactly. So a bundle stores the 16 bits behind a Cast, which the runtime folds as it loads.
#pragma once

#include <map>

#include "ir/graph.h"

namespace npuc {

class Narrower {
 public:
  // A copy of the model for writing. Nothing if it would be the same. Models that share a constant
  // also share its narrow form, so that a data file holds it once.
  std::optional<Model> WithNarrowConstants(const Model& model);

 private:
  // By the wide tensor's recipe, which the pair's first tensor keeps alive.
  std::map<const Recipe*, std::pair<Tensor, Tensor>> known_;
};

// Loads a bundle's model, and folds those Casts.
StatusOr<Model> LoadBundledOnnx(const fs::path& file);

}  // namespace npuc
