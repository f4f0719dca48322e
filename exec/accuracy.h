// Copies of a model that stock ONNX Runtime computes accurately enough to serve as a reference.
#pragma once

#include "ir/graph.h"

namespace npuc {

// Avoids the known faults of ONNX Runtime.
Model CopyAroundFaults(const Model& model);

// The same, without accuracy_level, with which ONNX Runtime rounds activations to 8 bits.
Model CopyAtFullAccuracy(const Model& model);

// The same, with every narrower float widened to fp32.
Model CopyInFp32(const Model& model);

}  // namespace npuc
