#include "targets/coreml/npy_file.h"

#include "support/paths.h"

namespace npuc {
namespace {

constexpr int64_t kNpyHeaderBytes = 128;

std::string NpyHeader(int64_t rows, int64_t width) {
  // The magic, the version, and the size of the rest.
  std::string header = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, kNpyHeaderBytes - 10, 0};
  absl::StrAppend(&header, "{'descr': '<f2', 'fortran_order': False, 'shape': (", rows, ", ", width,
                  ")}");
  header.resize(kNpyHeaderBytes - 1, ' ');
  return header + "\n";
}

}  // namespace

FileLayout NpyFile(std::string path, const Tensor& matrix) {
  FileLayout file =
      FileLayout::OfBytes(std::move(path), NpyHeader(matrix.dims()[0], matrix.dims()[1]));
  file.Append("the embedding table", matrix);
  return file;
}

StatusOr<Tensor> OpenNpyFile(const fs::path& path, int64_t width) {
  ABSL_ASSIGN_OR_RETURN(auto file, OpenModelFile(path));
  std::string header(std::min<uint64_t>(kNpyHeaderBytes, file->size()), '\0');
  ABSL_RETURN_IF_ERROR(file->ReadAt(0, WritableBytes(header)));
  const auto rows = static_cast<int64_t>((file->size() - header.size()) / 2 / width);
  if (header != NpyHeader(rows, width))
    return BadInput(PathText(path), " is no whole fp16 matrix of ", width, " columns");
  return Tensor::FromFile(DType::kFloat16, {rows, width}, std::move(file), kNpyHeaderBytes);
}

}  // namespace npuc
