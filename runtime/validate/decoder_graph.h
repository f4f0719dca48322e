// The source as validation runs it on stock ONNX Runtime.
#pragma once

#include "manifests/manifest.h"
#include "runtime/validate/generation.h"

namespace npuc {

// With accuracy_level=4, ONNX Runtime rounds activations to 8 bits, which costs more than bf16
// does.
Model CopyAtFullAccuracy(const Model& model);
// The same, with every narrower float widened.
Model CopyInFp32(const Model& model);

// Whether one of the manifest's prepare passes changed the weights.
bool IsQuantized(const Manifest& manifest);

enum class Weights : uint8_t { kAsInSource, kAsInBundle };

// The source after the prepare passes that the manifest lists, in fp32.
StatusOr<Model> DecoderGraphOf(const Model& source, const Manifest& manifest, Weights weights);

// Every value but the constants.
std::map<std::string, Value*> ValuesByName(const Graph& graph);

StatusOr<Trace> Run(const Model& model, const Prompt& prompt, int threads);

}  // namespace npuc
