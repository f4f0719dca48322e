#pragma once

#include "ir/graph.h"

namespace npuc::openvino {

// The IR as a model that stock ONNX Runtime runs, in which every result keeps its name and every
// state is an input and an output. Norms, matrices and experts are single operators again, so that
// the usual checks compare them. A matrix with a scale for each channel gets blocks that divide
// `block_size`.
StatusOr<Model> ToOnnx(const Graph& ir, int64_t block_size);

}  // namespace npuc::openvino
