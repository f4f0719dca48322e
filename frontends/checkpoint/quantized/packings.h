// How AWQ, GPTQ, AutoRound, Quark and compressed-tensors pack integer weights. Those of up to 4
// bits are rearranged and keep their values exactly, and wider ones become floats.
#pragma once

#include "frontends/checkpoint/quantized/tile_sizes.h"
#include "frontends/decoder/linear.h"
#include "frontends/stored_tensors.h"
#include "weights/views/nibbles.h"

namespace npuc {

struct Packing {
  // A word is an int32, and the shapes are those for 4 bits. K counts the inputs, and N the
  // outputs.
  enum class Layout : uint8_t {
    // [K, N / 8], with scales of [groups, N] and zero points of [groups, N / 8].
    kWordsAcrossColumns,
    // [K / 8, N], with scales and zero points as above.
    kWordsAlongColumns,
    // [N, K / 8], with scales of [N, groups] and zero points of [N / 8, groups].
    kWordsAlongRows,
    // int8 [N, K], with scales and int8 zero points of [N, groups].
    kSignedBytes,
  };

  // Whether the module's matrix is packed. Some modules, such as the head, may have stayed floats.
  bool Holds(const std::string& module, const StoredTensors& tensors) const;
  StatusOr<Linear> Read(const std::string& module, int64_t rows, int64_t columns,
                        const TileSizes& tiles, StoredTensors& tensors) const;

  Layout layout;
  // The suffixes of a module's tensors.
  std::string_view weights;
  std::string_view scales;
  std::string_view zero_points;
  std::string_view group_index = {};
  // The order of the weights in a word, and the corrections that make the stored words unsigned
  // values.
  NibbleOrder order = kInOrder;
  WordFix weight_fix = {};
  WordFix zero_point_fix = {};
  // If false, a module may lack zero points, and every zero point is then in mid-range.
  bool needs_zero_points = true;
  // The widths that the settings name. The shape of a module's words tells which is its own.
  std::set<int> bits = {};
};

}  // namespace npuc
