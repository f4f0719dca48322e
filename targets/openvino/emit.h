// What the backends for decoders and for encoders share.
#pragma once

#include "targets/target.h"

namespace npuc::openvino {

// The plugin takes a whole model or none, so no node is refused: the lowering pass fails instead.
class IntelNpu final : public DeviceSupport {
 public:
  // Intel asks for groups of 128. A group must not span two rows.
  int64_t ChooseBlockSize(std::span<const Ints> matrices) const override {
    int64_t size = 128;
    for (const Ints& dims : matrices) {
      while (size > 32 && dims[0] % size != 0) size /= 2;
    }
    return size;
  }

  Refusal RefuseBlocks(int64_t k, int64_t n) const override {
    // divide_blocks goes down to groups of 16.
    if (k % 16 != 0) return "its K fills no whole groups, so it stays fp16";
    if (n < 128 && n % 16 != 0)
      return "Intel's compiler may fail to pad so few columns, so it stays fp16";
    return std::nullopt;
  }

  bool JudgesQuantizedWeights() const override { return true; }
};

// Adds the lowered graph's two files, and describes it in the report and the manifest.
Status AddModelIr(const Lowered& lowered, Build& build);

}  // namespace npuc::openvino
