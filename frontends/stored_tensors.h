#pragma once

#include <map>
#include <set>

#include "ir/attributes.h"
#include "support/system.h"

namespace npuc {

// A tensor of a checkpoint or a GGUF file, in the file's own terms.
struct StoredTensor {
  std::string name;
  // "BF16", "Q4_K".
  std::string type;
  // Outermost first.
  Ints dims;
  // Of uint8, if the type is none of ONNX's.
  Tensor data;
};

// Keeps track of which tensors a reader has used.
class StoredTensors {
 public:
  Status Add(StoredTensor tensor);
  const std::vector<StoredTensor>& all() const { return all_; }

  // Null if there is none. It does not count as a use.
  const StoredTensor* Find(const std::string& name) const;
  StatusOr<const StoredTensor*> Take(const std::string& name, const Ints& dims);
  // In the file's order.
  std::vector<const StoredTensor*> Unused() const;

 private:
  std::vector<StoredTensor> all_;
  std::map<std::string, size_t> index_of_;
  std::set<size_t> used_;
};

// The error for tensors that the model would not use, if there are any.
Status RefuseUnused(std::span<const StoredTensor* const> unused, std::string_view family);

// Refuses a tensor that lies beyond the end of the file.
StatusOr<Tensor> BytesOf(const std::shared_ptr<const File>& file, uint64_t start, uint64_t offset,
                         uint64_t size);

}  // namespace npuc
