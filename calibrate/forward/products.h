// The operators with large fp32 weights, computed without ever holding all the weights.
#pragma once

#include "calibrate/algebra/matrix.h"
#include "exec/array.h"

namespace npuc {

// An array of fp32 as a matrix, whose rows are the array's last axis.
View RowsOf(const Array& array);
MutableView MutableRowsOf(Array& array);

// Each input times the K x N matrix. The number of threads does not change the results.
StatusOr<std::vector<Array>> Products(std::span<const Array* const> inputs, const Tensor& matrix,
                                      int threads);

// For each array of indices, those rows of the table.
StatusOr<std::vector<Array>> LookUp(std::span<const Array* const> indices, const Tensor& table);

}  // namespace npuc
