// Weights of FP8, FP4 or int8 with a tensor of scales beside them, as transformers, FBGEMM,
// compressed-tensors, ModelOpt and Mistral store them. The tools differ only in their names.
#pragma once

#include "frontends/checkpoint/quantized/tile_sizes.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// The name that a float checkpoint gives the weights: "….weight" for "….weight_packed".
std::string UnpackedName(std::string_view name);

// The values of `weight` in fp32, or nullopt if it is no such tensor. `weight` is a matrix, or a
// stack of experts. Takes the tensors that belong to it. The result has its UnpackedName().
StatusOr<std::optional<StoredTensor>> DecodeScaled(const StoredTensor& weight,
                                                   const TileSizes& tiles, StoredTensors& tensors);

}  // namespace npuc
