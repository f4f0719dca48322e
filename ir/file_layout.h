#pragma once

#include <map>

#include "ir/tensor.h"

namespace npuc {

// The plan of a file that is yet to be written: which tensor goes where. Gaps are zero.
class FileLayout {
 public:
  struct Extent {
    std::string name;
    uint64_t offset;
    Tensor tensor;

    uint64_t end() const { return offset + tensor.byte_size(); }
  };

  // `path` is relative to the output folder.
  explicit FileLayout(std::string path) : path_(std::move(path)) {}

  static FileLayout OfBytes(std::string path, std::string bytes) {
    FileLayout layout(std::move(path));
    const int64_t size = std::ssize(bytes);
    layout.Append(layout.path_, Tensor::FromBytes(DType::kUint8, {size}, std::move(bytes)));
    return layout;
  }

  // Gives the tensor's offset.
  uint64_t Append(std::string name, Tensor tensor, uint64_t alignment = 1) {
    extents_.push_back({std::move(name), RoundUp(size(), alignment), std::move(tensor)});
    return extents_.back().offset;
  }

  // The same, unless these very bytes were appended this way before.
  uint64_t AppendOnce(std::string name, Tensor tensor, uint64_t alignment) {
    const auto [entry, is_new] = offset_of_.try_emplace(&tensor.recipe());
    if (is_new) entry->second = Append(std::move(name), std::move(tensor), alignment);
    return entry->second;
  }

  const std::string& path() const { return path_; }
  const std::vector<Extent>& extents() const { return extents_; }
  uint64_t size() const { return extents_.empty() ? 0 : extents_.back().end(); }

 private:
  std::string path_;
  std::vector<Extent> extents_;
  std::map<const Recipe*, uint64_t> offset_of_;
};

}  // namespace npuc
