#pragma once

#include <map>

#include "targets/coreml/mil/blob_file.h"
#include "targets/coreml/mil/program.h"

namespace npuc::mil {

struct SerializedProgram {
  // The bytes of model.mlmodel.
  std::string model;
  BlobFile blobs;
  // For the name of each constant that is a blob, its record's offset.
  std::map<std::string, uint64_t> offsets;
};

// Only the smallest constants are read.
StatusOr<SerializedProgram> Serialize(const Program& program);

}  // namespace npuc::mil
