#pragma once

#include "ir/graph.h"

namespace npuc {

// Checks the IR's invariants: values are defined once and before their uses, use lists are
// complete, constants have their tensor's type, and each operator's domain is imported.
Status Verify(const Model& model);

// Checks that the model is a decoder graph, the form that every target starts from:
//
//  - it has no operator of a target's dialect, so that stock ONNX Runtime runs it;
//  - each node passes the checks of its operator's definition;
//  - each result has the element type that the definition gives it.
//
// Layers, attention and quantized weights are not required. A node that a target cannot take stays
// on the CPU, or is refused by that target.
Status VerifyDecoderGraph(const Model& model);

}  // namespace npuc
