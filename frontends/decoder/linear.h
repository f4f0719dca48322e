#pragma once

#include "weights/formats/quantized_matrix.h"

namespace npuc {

// A weight matrix of [outputs, inputs], held in either `floats` or `blocks`.
struct Linear {
  // The `count` rows from row `first` on, with `suffix` added to the name.
  Linear Part(std::string_view suffix, int64_t first, int64_t count) const;
  // Row i of the result is row `sources[i]`.
  Linear Picked(std::string_view suffix, const std::vector<int32_t>& sources) const;
  // The rows of all parts, which must be equally wide and have no input_order. They stay 4-bit if
  // all are in blocks of one size.
  static Linear Stacked(std::string name, std::span<const Linear> parts);
  // The rows are as many equal runs as there are fp32 `factors`, and each run is multiplied by its
  // own.
  Linear ScaledRuns(const Tensor& factors) const;
  // The same values in `floats`.
  Linear AsFloats() const;

  std::string name;
  std::optional<Tensor> floats = {};
  // The file's storage type, such as "Q6_K". Empty for floats.
  std::string format = {};
  // Weights that are already 4-bit.
  std::optional<QuantizedMatrix> blocks = {};
  // Column i multiplies input element input_order[i]. Set only for GPTQ's activation order.
  std::optional<Tensor> input_order = {};
  std::optional<Tensor> bias = {};
};

// The row order that undoes the interleaving of Q and K: 0, 2, 4, ..., 1, 3, 5, ... in each head's
// first `pairs` pairs. The decoder graph rotates element i with element i + pairs.
std::vector<int32_t> HalvesFirst(int64_t rows, int64_t head_size, int64_t pairs);

}  // namespace npuc
