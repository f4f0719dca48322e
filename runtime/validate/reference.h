#pragma once

#include "manifests/manifest.h"
#include "runtime/validate/generation.h"

namespace npuc {

// What a bundle is compared with: its source, run on stock ONNX Runtime.
struct Reference {
  // The decoder graph, in fp32. The manifest's source tensors are its values.
  Model decoder;
  std::map<std::string, Value*> values;
  // The source's own results, or the decoder graph's where that is quantized, or where ONNX Runtime
  // cannot run the source.
  Trace results;
  // The decoder graph's run, with every tensor that a fused operator stands for.
  Trace inner;
  // Why the source itself did not run, if it did not.
  std::string fallback_reason;
};

// The decoder graph is the source after the prepare passes that the manifest lists.
// Fails the check if the manifest names a tensor that the source does not have.
StatusOr<Reference> RunReference(const Model& source, const Manifest& manifest,
                                 const Prompt& prompt, int threads);

// The decoder graph on stock ONNX Runtime once more, with its scales and every fused operator's
// operands rounded to bf16. How far that moves the results is the model's own doing.
StatusOr<Trace> RunRounded(const Reference& reference, const Manifest& manifest,
                           const Prompt& prompt, int threads);

}  // namespace npuc
