// Changes to the structure of a valid graph. They work on protos, and share no code with npuc's IR.
#pragma once

#include <onnx/onnx_pb.h>

#include <random>

namespace npuc::fuzz {

// Makes one seeded change, and says what it was.
std::string Mutate(onnx::GraphProto& graph, std::mt19937_64& random);

}  // namespace npuc::fuzz
