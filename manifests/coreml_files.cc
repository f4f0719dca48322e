#include "manifests/coreml_files.h"

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "support/paths.h"
#include "weights/checksum.h"

namespace npuc::coreml {
namespace {

constexpr int64_t kNpyHeaderBytes = 128;

std::string UuidOf(std::string_view content) {
  const std::string checksum = Checksum(AsBytes(content));
  std::string uuid = absl::AsciiStrToUpper(checksum.substr(checksum.find(':') + 1));
  uuid[12] = '4';
  uuid[16] = '8';
  for (const size_t place : {20, 16, 12, 8}) uuid.insert(place, "-");
  return uuid;
}

nlohmann::json Item(const char* name, const char* description) {
  return {{"author", "com.apple.CoreML"},
          {"description", description},
          {"name", name},
          {"path", StrCat("com.apple.CoreML/", name)}};
}

std::string NpyHeader(int64_t rows, int64_t width) {
  // The magic, the version, and the size of the rest.
  std::string header = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, kNpyHeaderBytes - 10, 0};
  absl::StrAppend(&header, "{'descr': '<f2', 'fortran_order': False, 'shape': (", rows, ", ", width,
                  ")}");
  header.resize(kNpyHeaderBytes - 1, ' ');
  return header + "\n";
}

}  // namespace

std::string PackageManifest(std::string_view program) {
  const std::string root = UuidOf(program);
  const nlohmann::json manifest = {{"fileFormatVersion", "1.0.0"},
                                   {"itemInfoEntries",
                                    {{root, Item("model.mlmodel", "CoreML Model Specification")},
                                     {UuidOf(root), Item("weights", "CoreML Model Weights")}}},
                                   {"rootModelIdentifier", root}};
  // coremltools writes this file again whenever it opens the package. In its own form, with sorted
  // keys, the checksum survives that.
  return manifest.dump(4) + "\n";
}

FileLayout NpyFile(std::string path, const Tensor& matrix) {
  FileLayout file =
      FileLayout::OfBytes(std::move(path), NpyHeader(matrix.dims()[0], matrix.dims()[1]));
  file.Append("the embedding table", matrix);
  return file;
}

StatusOr<Tensor> OpenNpyFile(const fs::path& path, int64_t width) {
  NPUC_ASSIGN(auto file, OpenModelFile(path));
  std::string header(std::min<uint64_t>(kNpyHeaderBytes, file->size()), '\0');
  NPUC_TRY(file->ReadAt(0, WritableBytes(header)));
  const auto rows = static_cast<int64_t>((file->size() - header.size()) / 2 / width);
  if (header != NpyHeader(rows, width))
    return BadInput(path.string(), " is no whole fp16 matrix of ", width, " columns");
  return Tensor::FromFile(DType::kFloat16, {rows, width}, std::move(file), kNpyHeaderBytes);
}

}  // namespace npuc::coreml
