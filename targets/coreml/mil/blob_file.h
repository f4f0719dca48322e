// weight.bin: a header, then for each blob a record and its data. All start at multiples of 64.
#pragma once

#include "ir/file_layout.h"
#include "support/system.h"

namespace npuc::mil {

class BlobFile {
 public:
  // Returns the offset of the blob's record, by which a program refers to the blob.
  uint64_t Append(std::string name, Tensor tensor);

  FileLayout Layout(std::string path) const;

 private:
  static constexpr uint64_t kHeaderBytes = 64;

  // Each with its record's offset.
  std::vector<FileLayout::Extent> blobs_;
  uint64_t size_ = kHeaderBytes;
};

// Refuses an offset that holds no record, or a record of another type or size.
StatusOr<Tensor> OpenBlob(std::shared_ptr<const File> file, uint64_t offset, DType dtype,
                          Tensor::Dims dims);

}  // namespace npuc::mil
