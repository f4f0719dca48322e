#include "frontends/stored_tensors.h"

namespace npuc {

Status StoredTensors::Add(StoredTensor tensor) {
  if (!index_of_.try_emplace(tensor.name, all_.size()).second)
    return BadInput("the tensor '", tensor.name, "' is there twice");
  all_.push_back(std::move(tensor));
  return OkStatus();
}

void StoredTensors::Put(StoredTensor tensor) {
  const auto [entry, is_new] = index_of_.try_emplace(tensor.name, all_.size());
  if (is_new) {
    all_.push_back(std::move(tensor));
  } else {
    all_[entry->second] = std::move(tensor);
  }
}

const StoredTensor* StoredTensors::Find(const std::string& name) const {
  const auto found = index_of_.find(name);
  return found == index_of_.end() ? nullptr : &all_[found->second];
}

StatusOr<const StoredTensor*> StoredTensors::Take(const std::string& name, const Ints& dims) {
  const StoredTensor* tensor = Find(name);
  if (!tensor) return BadInput("the tensor '", name, "' is missing");
  if (tensor->dims != dims) {
    return BadInput("the tensor '", name, "' is ", ToString(tensor->dims),
                    ", but the model's settings make it ", ToString(dims));
  }
  used_.insert(index_of_.at(name));
  return tensor;
}

StatusOr<Tensor> StoredTensors::TakeData(const std::string& name, const Ints& dims,
                                         std::string_view type) {
  ABSL_ASSIGN_OR_RETURN(const StoredTensor* tensor, Take(name, dims));
  if (type.empty() ? IsActivationType(tensor->data.dtype()) : tensor->type == type)
    return tensor->data;
  return BadInput("the tensor '", name, "' is ", tensor->type, ", not ",
                  type.empty() ? "F32, F16 or BF16" : type);
}

const StoredTensor* StoredTensors::TakeIfAny(const std::string& name) {
  const StoredTensor* tensor = Find(name);
  if (tensor) used_.insert(index_of_.at(name));
  return tensor;
}

void StoredTensors::Discard(const std::string& prefix) {
  for (auto entry = index_of_.lower_bound(prefix);
       entry != index_of_.end() && entry->first.starts_with(prefix); ++entry)
    used_.insert(entry->second);
}

std::vector<const StoredTensor*> StoredTensors::Unused() const {
  std::vector<const StoredTensor*> unused;
  for (size_t i = 0; i < all_.size(); ++i) {
    if (!used_.contains(i)) unused.push_back(&all_[i]);
  }
  return unused;
}

Status RefuseUnused(std::span<const StoredTensor* const> unused, std::string_view family) {
  if (unused.empty()) return OkStatus();
  return BadInput("a ", family, " model with these settings has no use for the tensor '",
                  unused[0]->name, "'",
                  unused.size() > 1 ? StrCat(" and ", unused.size() - 1, " more") : "",
                  ", so it is not the model that they describe");
}

StatusOr<Tensor> BytesOf(const std::shared_ptr<const File>& file, uint64_t start, uint64_t offset,
                         uint64_t size) {
  if (start > file->size() || !InBounds(offset, size, file->size() - start)) {
    return BadInput("its ", size, " bytes end at byte ", start + offset + size,
                    ", beyond the file's ", file->size(), " bytes; the file may be truncated");
  }
  return Tensor::FromFile(DType::kUint8, {static_cast<int64_t>(size)}, file, start + offset);
}

}  // namespace npuc
