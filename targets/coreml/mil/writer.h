#pragma once

#include <map>

#include "ir/graph.h"
#include "targets/coreml/mil/blob_file.h"

namespace npuc::mil {

struct SerializedProgram {
  // The bytes of model.mlmodel.
  std::string model;
  BlobFile blobs;
  // For each constant that is a blob, its record's offset.
  std::map<const Value*, uint64_t> offsets;
};

// `graph` is of MIL operators. Only the smallest constants are read.
StatusOr<SerializedProgram> Serialize(const Graph& graph);

}  // namespace npuc::mil
