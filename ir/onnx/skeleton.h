// Reads an ONNX file without its embedded weights. Protobuf would copy every weight into memory,
// and gives up at 2 GiB, so this walks the wire format and records each weight's position instead.
#pragma once

#include <vector>

#include "support/system.h"

namespace npuc {

struct Skeleton {
  struct Range {
    uint64_t offset;
    uint64_t size;
  };

  // A tensor whose raw_data was left out has an external_data entry with this key, and with an
  // index into `embedded` as its value.
  static constexpr std::string_view kEmbeddedKey = "npuc.embedded";

  // A serialized ModelProto.
  std::string model;
  std::vector<Range> embedded;
};

StatusOr<Skeleton> ReadSkeleton(const File& file);

}  // namespace npuc
