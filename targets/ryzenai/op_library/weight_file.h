#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "targets/ryzenai/op_library/system.h"

namespace npuc::ops {

using Bytes = std::span<const uint8_t>;

// A bundle's weight header, and the file that it indexes.
class WeightFile {
 public:
  // Shared among the nodes of a model. A relative path starts at this library's folder.
  static std::shared_ptr<const WeightFile> Open(const std::filesystem::path& header);

  // The node's offloaded inputs, in their order. Fails for a node that the header does not know.
  std::vector<Bytes> TensorsOf(const std::string& node, const std::string& op_type) const;
  // The last operator of the last layer.
  const std::string& last_operator() const { return last_operator_; }

  // Whether the model's head computes only the last position. The head says so when it is loaded.
  bool is_pruned() const { return is_pruned_; }
  void MarkPruned() const { is_pruned_ = true; }

 private:
  struct Range {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  // Gives the name of the data file.
  std::string ParseHeader(Bytes header);

  std::map<std::string, std::vector<Range>> tensors_;
  std::set<std::string> op_types_;
  std::string last_operator_;
  mutable std::atomic<bool> is_pruned_ = false;
  std::unique_ptr<MappedFile> data_;
};

}  // namespace npuc::ops
