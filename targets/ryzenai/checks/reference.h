#pragma once

#include "exec/generation.h"
#include "manifests/manifest.h"
#include "validate/check_prepared.h"

namespace npuc::ryzenai {

// The reference that a bundle is compared with: its source, run on stock ONNX Runtime.
struct Reference {
  // The decoder graph, in fp32. The manifest's source tensors are its values.
  Model decoder;
  std::map<std::string, Value*> values;
  // The source's results. If the build quantized the source, or ONNX Runtime cannot run the source,
  // these are the decoder graph's results.
  Trace results;
  // The decoder graph's run, with every tensor that a fused operator stands for.
  Trace inner;
  // Why the source itself did not run, if it did not.
  std::string fallback_reason;
};

// `decoder` comes from ReferenceGraph(). Fails the check if the manifest names a tensor that the
// decoder graph does not have.
StatusOr<Reference> RunReference(Model decoder, const Manifest& manifest, const Trial& trial);

// The decoder graph on stock ONNX Runtime once more, with its scales and every fused operator's
// operands rounded to bf16. How far that moves the results is the model's own doing.
StatusOr<Trace> RunRounded(const Reference& reference, const Manifest& manifest,
                           const Prompt& prompt, int threads);

}  // namespace npuc::ryzenai
