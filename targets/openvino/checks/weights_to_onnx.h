// The forms of weight_forms.h as the stock operators that validation compares with a source's.
#pragma once

#include "targets/openvino/ir/weight_forms.h"

namespace npuc::openvino {

// x times the transposed matrix. A scale for each channel becomes blocks that divide `block_size`.
StatusOr<Value*> MultiplyBy(const WeightForm& matrix, Value* x, int64_t block_size,
                            GraphBuilder& builder);

// Rows of the table, in fp32.
StatusOr<Value*> LookUpIn(const WeightForm& table, Value* indices, GraphBuilder& builder);

}  // namespace npuc::openvino
