#pragma once

#include "ir/file_layout.h"
#include "ir/graph.h"

namespace npuc {

// The bytes of the model's .onnx file. Tensors above `threshold` bytes are not read, but appended
// to `data`, the external data file that the model then refers to.
StatusOr<std::string> SerializeOnnx(const Model& model, FileLayout& data,
                                    uint64_t threshold = kKiB);

}  // namespace npuc
