// The files of a Core ML bundle, beside its programs and their weights.
#pragma once

#include "ir/file_layout.h"
#include "support/system.h"

namespace npuc::coreml {

// Within a package.
inline constexpr std::string_view kPackageManifest = "/Manifest.json";
inline constexpr std::string_view kProgramFile = "/Data/com.apple.CoreML/model.mlmodel";
inline constexpr std::string_view kBlobFile = "/Data/com.apple.CoreML/weights/weight.bin";

// Its identifiers follow from the program's bytes.
std::string PackageManifest(std::string_view program);

// An fp16 matrix, as NumPy saves it.
FileLayout NpyFile(std::string path, const Tensor& matrix);
// Of such a file, whose rows have that `width`.
StatusOr<Tensor> OpenNpyFile(const fs::path& path, int64_t width);

}  // namespace npuc::coreml
