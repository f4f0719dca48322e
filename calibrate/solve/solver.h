// Rounds the columns of a matrix so that their products, not their weights, change least.
//
// With the damped Hessian H = L L^T, an error e costs |L^T e|^2. L is lower triangular, so if the
// rows are rounded from the last to the first, each row can make up for the errors of those before
// it. This is GPTQ (arXiv:2210.17323), but a block's rows stay together. So when a block's turn
// comes, its values are known, and its grid can be chosen by what rounding to that grid costs.
#pragma once

#include "calibrate/solve/grid_search.h"
#include "calibrate/solve/hessian.h"

namespace npuc {

struct RoundedColumns {
  // K x columns. A weight is its step times its block's scale.
  Matrix steps;
  // Blocks x columns.
  Matrix scales;
  Matrix zero_points;
  // e^T H e, for each column.
  std::vector<float> losses;
};

class Solver {
 public:
  Solver(const Hessian& hessian, BlockFormat format, int threads);

  BlockFormat format() const { return format_; }
  // False if the Hessian was of no use, and all channels count alike.
  bool is_informed() const { return is_informed_; }
  // For each channel, its damped H_kk, and the part of H_kk that no later channel can make up for.
  const std::vector<float>& energies() const { return energies_; }
  std::vector<float> own_energies() const;

  // `weights` is K x a multiple of kBlockGroup. Its rows have been multiplied by `factors`, and the
  // inputs that the Hessian saw will be divided by them.
  RoundedColumns Round(View weights, std::span<const float> factors) const;

 private:
  // The places of a block's rows in L.
  struct Block {
    int64_t index;
    int64_t first;
    int64_t size;
  };

  void Arrange();
  bool TryToFactor(const Hessian& hessian, int threads);
  std::vector<float> ScalesOfColumns(View weights, std::span<const float> factors) const;

  BlockFormat format_;
  std::vector<float> energies_;
  // The channel in each place of L.
  std::vector<int64_t> channels_;
  std::vector<Block> blocks_;
  Matrix lower_;
  bool is_informed_ = true;
};

}  // namespace npuc
