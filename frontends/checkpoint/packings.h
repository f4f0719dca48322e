// How quantization tools store 4-bit weights. Their values are carried over exactly.
#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"
#include "frontends/stored_tensors.h"
#include "weights/nibbles.h"

namespace npuc {

struct Packing {
  enum class Layout : uint8_t {
    // [K, N / 8], with scales of [groups, N] and zero points of [groups, N / 8].
    kWordsAcrossColumns,
    // [K / 8, N], with the same scales and zero points.
    kWordsAlongColumns,
    // [N, K / 8], with scales of [N, groups] and zero points of [N / 8, groups].
    kWordsAlongRows,
  };

  // Nothing if the model is not quantized. Faults are left in the status of `config`.
  static std::optional<Packing> Of(const Keys& config);

  // Whether the module's matrix is packed; some, such as the head, may be floats.
  bool Holds(const std::string& module, const StoredTensors& tensors) const;
  StatusOr<Linear> Read(const std::string& module, int64_t rows, int64_t columns,
                        StoredTensors& tensors) const;

  Layout layout;
  // The suffixes of a module's tensors.
  std::string_view weights;
  std::string_view scales;
  std::string_view zero_points;
  std::string_view group_index = {};
  NibbleOrder order = kInOrder;
  WordFix weight_fix = {};
  WordFix zero_point_fix = {};
  // Where there may be none, they are all 8.
  bool needs_zero_points = true;
};

}  // namespace npuc
