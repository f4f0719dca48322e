#pragma once

#include "targets/ryzenai/op_library/rows.h"
#include "targets/ryzenai/op_library/weight_file.h"

namespace npuc::ops {

// The sizes of a quantized matrix, and the two ways to multiply by it.
class Matrix {
 public:
  struct Sizes {
    int64_t k;
    int64_t n;
    int64_t block_size;
    int64_t padded_k;
    int64_t padded_n;
  };

  Matrix(Sizes sizes, bool is_v2);
  // From the attributes whose names start with `prefix`.
  static Matrix Of(const NodeInfo& node, const std::string& prefix);

  size_t packed_size() const { return padded_n_ / 32 * column_size(); }

  // Multiplies as the NPU does: from the tiles, including their bias.
  Rows MultiplyPacked(const Call& call, const Rows& x, Bytes blob) const;
  // Multiplies as the GPU does: from the source's own tensors. `bias` may be empty.
  Rows MultiplyPlain(const Call& call, const Rows& x, Bytes quants, Bytes scales, Bytes zero_points,
                     Bytes bias) const;

 private:
  size_t tile_rows() const { return block_size_ >= 128 ? 128 : 32; }
  size_t first_slot() const { return is_v2_ && tile_rows() == 32 ? 2 : 1; }
  // The bytes of 32 columns.
  size_t column_size() const {
    return (padded_k_ / tile_rows() + first_slot()) * (16 * tile_rows() + 128);
  }

  bool is_v2_;
  size_t k_;
  size_t n_;
  size_t block_size_;
  size_t padded_k_;
  size_t padded_n_;
};

}  // namespace npuc::ops
