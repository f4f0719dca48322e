// How bitsandbytes stores weights: NF4 and FP4 in blocks, and LLM.int8 by row.
#pragma once

#include "frontends/stored_tensors.h"

namespace npuc {

// The values of `weight` in fp32, or nullopt if bitsandbytes did not quantize it. Takes the tensors
// that belong to it.
StatusOr<std::optional<StoredTensor>> DecodeBitsAndBytes(const StoredTensor& weight,
                                                         StoredTensors& tensors);

}  // namespace npuc
