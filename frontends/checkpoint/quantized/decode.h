#pragma once

#include "frontends/checkpoint/quantized/scheme.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// The tensors as a float checkpoint would have them. Weights in FP8, FP4, NF4 or int8 become lazy
// fp32, whose `type` names the format, and their scales are gone. Packed integers stay as they are.
StatusOr<StoredTensors> DecodeWeights(StoredTensors tensors, const QuantizationScheme& scheme);

// Whether the tensor tells how to quantize activations or the KV cache, which leaves the weights'
// values as they are.
bool ScalesActivations(const StoredTensor& tensor);

}  // namespace npuc
