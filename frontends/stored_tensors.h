#pragma once

#include <map>
#include <set>

#include "ir/attributes.h"
#include "support/system.h"

namespace npuc {

// A tensor of a checkpoint or a GGUF file, in the file's own terms.
struct StoredTensor {
  std::string name;
  // The file's name for the element type, such as "BF16" or "Q4_K".
  std::string type;
  // The outermost dimension comes first.
  Ints dims;
  // Raw uint8 for a GGUF file. For safetensors, `type` or an IR type of the same size.
  Tensor data;
};

// A model's stored tensors, with a record of which a reader has used.
class StoredTensors {
 public:
  Status Add(StoredTensor tensor);
  // Adds the tensor, in place of any with its name.
  void Put(StoredTensor tensor);
  const std::vector<StoredTensor>& all() const { return all_; }

  // Null if there is no such tensor. Does not mark the tensor as used.
  const StoredTensor* Find(const std::string& name) const;
  // Marks the tensor as used. Fails if it is missing or has another shape.
  StatusOr<const StoredTensor*> Take(const std::string& name, const Ints& dims);
  // The same, but gives the data, and also fails unless the file's name for its type is `type`.
  // With no `type`, the tensor must be fp32, fp16 or bf16.
  StatusOr<Tensor> TakeData(const std::string& name, const Ints& dims, std::string_view type = {});

  // Marks the tensor as used, whatever its shape. Null if there is no such tensor.
  const StoredTensor* TakeIfAny(const std::string& name);

  // Marks every tensor whose name starts so as used.
  void Discard(const std::string& prefix);
  // The tensors that were never taken, in the file's order.
  std::vector<const StoredTensor*> Unused() const;

 private:
  std::vector<StoredTensor> all_;
  std::map<std::string, size_t> index_of_;
  std::set<size_t> used_;
};

// Fails if any tensor is unused, since the file then holds another model than its settings
// describe.
Status RefuseUnused(std::span<const StoredTensor* const> unused, std::string_view family);

// The `size` bytes at `start + offset`, as a lazy tensor. Fails if they end beyond the file.
StatusOr<Tensor> BytesOf(const std::shared_ptr<const File>& file, uint64_t start, uint64_t offset,
                         uint64_t size);

}  // namespace npuc
