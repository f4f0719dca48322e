#include "targets/coreml/mil/blob_file.h"

#include "support/paths.h"
#include "targets/coreml/mil/format.h"

namespace npuc::mil {
namespace {

constexpr uint64_t kAlignment = 64;

struct Header {
  uint32_t blobs;
  uint32_t version = 2;
  uint64_t reserved[7] = {};
};

struct Record {
  uint32_t sentinel = 0xDEADBEEF;
  int32_t dtype = 0;
  uint64_t size = 0;
  uint64_t data_offset = 0;
  uint64_t unused_bits = 0;
  uint64_t reserved[4] = {};

  bool operator==(const Record&) const = default;
};

static_assert(sizeof(Header) == kAlignment && sizeof(Record) == kAlignment);

Record RecordOf(const Tensor& tensor, uint64_t offset) {
  return {
      .dtype = CodesOf(tensor.dtype()).in_blob,
      .size = tensor.byte_size(),
      .data_offset = offset + sizeof(Record),
      .unused_bits = 8 * tensor.byte_size() - tensor.element_count() * BitWidth(tensor.dtype())};
}

template <typename Fields>
Tensor BytesOf(const Fields& fields) {
  return Tensor::FromBytes(DType::kUint8, {sizeof(fields)},
                           {reinterpret_cast<const char*>(&fields), sizeof(fields)});
}

}  // namespace

uint64_t BlobFile::Append(std::string name, Tensor tensor) {
  blobs_.push_back({std::move(name), RoundUp(size_, kAlignment), std::move(tensor)});
  size_ = blobs_.back().end() + sizeof(Record);
  return blobs_.back().offset;
}

FileLayout BlobFile::Layout(std::string path) const {
  FileLayout layout(std::move(path));
  layout.Append("header", BytesOf(Header{static_cast<uint32_t>(blobs_.size())}));
  for (const auto& [name, offset, tensor] : blobs_) {
    layout.Append(name, BytesOf(RecordOf(tensor, offset)), kAlignment);
    layout.Append(name, tensor);
  }
  return layout;
}

StatusOr<Tensor> OpenBlob(std::shared_ptr<const File> file, uint64_t offset, DType dtype,
                          Tensor::Dims dims) {
  const std::optional<uint64_t> size = Tensor::ByteSize(dtype, dims);
  if (!size || !InBounds(offset, sizeof(Record) + *size, file->size())) {
    return BadInput("its blob at ", offset, " does not fit the ", file->size(), " bytes of ",
                    PathText(file->path()));
  }
  std::array<Record, 1> record;
  ABSL_RETURN_IF_ERROR(file->ReadAt(offset, WritableBytes(record)));
  Tensor tensor =
      Tensor::FromFile(dtype, std::move(dims), std::move(file), offset + sizeof(Record));
  if (offset % kAlignment == 0 && record[0] == RecordOf(tensor, offset)) return tensor;
  return BadInput("there is no blob of ", ToString(tensor.type()), " at ", offset);
}

}  // namespace npuc::mil
