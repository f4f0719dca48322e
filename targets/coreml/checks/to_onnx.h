#pragma once

#include "ir/graph.h"

namespace npuc::coreml {

inline constexpr char kPeaks[] = "npuc.peaks";

// A program as stock ONNX Runtime runs it. Each operator computes in fp32, and its result is then
// rounded to fp16. The interface is the program's, in fp32.
struct Emulation {
  Model model;
  // The output kPeaks has the largest size in the result of each of these, before the rounding.
  std::vector<const Node*> watched;
  // For keys and for values, the names of the caches and of what they become. A cache that the
  // program splits among its layers and joins again is an input for each layer, so that each layer
  // can take all tokens before the next begins. So is each slot of a state that the program uses.
  std::array<std::vector<std::pair<std::string, std::string>>, 2> caches;
};

// Refuses a program that uses a state otherwise than a slot at a time.
StatusOr<Emulation> ToOnnx(const Model& program);

}  // namespace npuc::coreml
