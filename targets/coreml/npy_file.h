#pragma once

#include "ir/file_layout.h"
#include "support/system.h"

namespace npuc {

// An fp16 matrix, as NumPy saves it.
FileLayout NpyFile(std::string path, const Tensor& matrix);
// Opens the matrix in a .npy file, whose rows must have `width` elements.
StatusOr<Tensor> OpenNpyFile(const fs::path& path, int64_t width);

}  // namespace npuc
