#pragma once

#include "ir/file_layout.h"
#include "support/system.h"

namespace npuc {

// An fp16 matrix, as NumPy saves it.
FileLayout NpyFile(std::string path, const Tensor& matrix);
// Of such a file, whose rows have that `width`.
StatusOr<Tensor> OpenNpyFile(const fs::path& path, int64_t width);

}  // namespace npuc
