#pragma once

#include "ir/file_layout.h"
#include "ir/graph.h"

namespace npuc::openvino {

struct SerializedIr {
  std::string xml;
  FileLayout bin;
  // The place of each constant in `bin`.
  std::map<const Value*, uint64_t> offsets;
};

// `group_size` tells the NPU plugin how the weights were quantized: -1 stands for a scale for each
// channel, and 0 says nothing.
StatusOr<SerializedIr> Serialize(const Graph& graph, std::string_view name, int64_t group_size);

}  // namespace npuc::openvino
