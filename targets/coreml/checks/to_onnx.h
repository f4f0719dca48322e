#pragma once

#include <map>

#include "ir/graph.h"

namespace npuc::coreml {

// The largest magnitude in the result of each of Emulation::watched, before its rounding.
inline constexpr char kPeaks[] = "npuc.peaks";
// The logits of the head's padding, if it has any.
inline constexpr char kPaddingLogits[] = "npuc.padding";

// Functions of a bundle's packages as stock ONNX Runtime runs them, one after the other. Each
// operator computes in fp32.
//
// The inputs are the functions' own, in fp32, but the first one's hidden states are named
// kEmbeddingsName. The outputs are the last hidden states, and any logits. Each layer's keys and
// values are a state of their own, so that a layer can take all tokens before the next begins.
struct Emulation {
  Model model;
  std::vector<const Node*> watched;
};

// Matrices in fp32, by where their parts are stored. Emulations that are made with the same cache
// have the same tensors, so that their sessions can share them.
using MatrixCache = std::map<std::string, Tensor>;

// A `vocabulary` above 0 tells the logits from their padding. With `rounds`, each result is rounded
// to fp16, and the model also gives kPeaks. Refuses a function that uses the state otherwise than a
// slot at a time.
StatusOr<Emulation> ToOnnx(std::span<const Model* const> functions, int64_t vocabulary, bool rounds,
                           MatrixCache* matrices = nullptr);

// An encoder's function, which has no state, as an encoder graph in fp32 with fixed shapes.
// `products` has a name for the product of each `linear` operator, by that operator's name.
Model EncoderToOnnx(const Graph& function, const std::map<std::string, std::string>& products);

}  // namespace npuc::coreml
