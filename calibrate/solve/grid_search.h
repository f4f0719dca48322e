// The inner loop of the solver: it chooses one block's grid, and rounds the block to it.
#pragma once

#include "calibrate/algebra/matrix.h"
#include "weights/quantize/quantize_blocks.h"

namespace npuc {

// The same block of several columns, side by side. Its rows are rounded from the last to the first.
// Row j rounds
//
//   v[j] = targets[j] + sum over i > j of feedback[j][i] * (targets[i] - rounded[i])
//
// and adds costs[j] * (v[j] - rounded[j])^2 to the loss.
struct BlockProblem {
  // The number of columns is a multiple of kBlockGroup.
  View targets;
  View feedback;
  std::span<const float> costs;
  bool is_symmetric;
  // For LPBQ, each column's unit, and otherwise empty. The solution then comes with each column's
  // least scale.
  std::span<const float> units = {};
};

// rounded = steps * scale, and the stored value is steps + zero point.
struct BlockSolution {
  MutableView steps;
  // These have an element for each column. The block's loss is added to `losses`.
  std::span<float> scales;
  std::span<float> zero_points;
  std::span<float> losses;
};

// Rounds each column to many grids, with the feedback, and keeps the grid with the least loss. A
// grid that is chosen without the feedback suits values that are never rounded.
void SearchGrids(const BlockProblem& problem, const BlockSolution& solution);

}  // namespace npuc
