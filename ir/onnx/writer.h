#pragma once

#include <absl/functional/function_ref.h>

#include "ir/file_layout.h"
#include "ir/graph.h"

namespace npuc {

// The bytes of the model's .onnx file. Tensors above `threshold` bytes are not read, but appended
// to `data`, the external data file that the model then refers to.
StatusOr<std::string> SerializeOnnx(const Model& model, FileLayout& data,
                                    uint64_t threshold = kKiB);

// Says where a tensor's bytes are to be found, by a relative path. Nothing puts them into the
// model.
using TensorLocator =
    absl::FunctionRef<std::optional<FilePlace>(const std::string& name, const Tensor&)>;

StatusOr<std::string> SerializeOnnx(const Model& model, TensorLocator locate);

}  // namespace npuc
