// The files of a Core ML package.
#pragma once

#include <string>
#include <string_view>

namespace npuc::coreml {

inline constexpr std::string_view kPackageManifest = "/Manifest.json";
inline constexpr std::string_view kProgramFile = "/Data/com.apple.CoreML/model.mlmodel";
inline constexpr std::string_view kBlobFile = "/Data/com.apple.CoreML/weights/weight.bin";

inline std::string EmbeddingFileName(const std::string& model_name) {
  return model_name + ".embeddings.npy";
}

// The text of Manifest.json. Its identifiers follow from the program's bytes.
std::string PackageManifest(std::string_view program);

}  // namespace npuc::coreml
