#include "targets/coreml/mil/compressed.h"

#include "targets/coreml/mil/ops.h"

namespace npuc::mil {

Compressed Compressed::Of(const Value& matrix) {
  Compressed parts{&matrix};
  if (const Node* node = parts.data->producer(); node && node->Is(kShiftScale))
    parts = {.data = node->input(0), .scales = node->input(1), .offsets = node->input(2)};
  if (const Node* node = parts.data->producer(); node && node->Is(kLutToDense)) {
    parts.data = node->input(0);
    parts.palettes = node->input(1);
  }
  return parts;
}

std::vector<const Value*> Compressed::constants() const {
  std::vector<const Value*> all = {data, palettes, scales, offsets};
  std::erase_if(all, [](const Value* part) { return !part || !part->initializer(); });
  return all;
}

}  // namespace npuc::mil
