#pragma once

#include "ir/graph.h"
#include "passes/quantize/calibration.h"
#include "validate/weights/check_matrices.h"

namespace npuc::coreml {

// The part of a K x N matrix that one linear operator holds.
struct Tile {
  const Node* linear;
  int64_t top;
  int64_t k;
  int64_t left;
  int64_t n;
};

// Lays the operators over a matrix of `dims`, from top to bottom and then from left to right. Empty
// if they do not cover it exactly.
std::vector<Tile> TilesOf(std::span<const Node* const> linears, const Ints& dims);

// The whole matrix, as N x K.
Tensor Assembled(std::span<const Tile> tiles);

// Compares the tiles with the source's K x N floats. Fails the check at the first weight that is
// neither the source's in fp16, nor the nearest entry of its palette.
Status CheckWeights(std::span<const Tile> tiles, const Tensor& source, int threads);
// The same for weights that a thorough calibration has rounded, which must be those that it
// recorded.
Status CheckCalibratedWeights(std::span<const Tile> tiles, const Tensor& source,
                              const CalibrationRecord::Matrix& recorded, int threads);

// How far palettes of so many bits, or with 0 fp16, may move a product. It has no matrices yet.
WeightChange ChangeOfPalettes(int bits);

}  // namespace npuc::coreml
