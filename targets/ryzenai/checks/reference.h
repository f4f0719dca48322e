// The reference that a bundle is compared with: its source, run on stock ONNX Runtime.

#pragma once

#include "manifests/manifest.h"
#include "validate/check_prepared.h"

namespace npuc::ryzenai {

// Fails the check if the manifest names a tensor that the decoder graph does not have.
Status CheckSourceTensors(const Graph& decoder, const Manifest& manifest);

// The source's own results. If the build quantized the source, or ONNX Runtime cannot run the
// source, those of the `decoder` graph stand in.
StatusOr<Trace> ExpectedResults(const Trace& decoder, const Manifest& manifest, const Trial& trial,
                                Validation& validation);

// The decoder graph on stock ONNX Runtime once more, with its scales and every fused operator's
// operands rounded to bf16. How far that moves the results is the model's own doing.
StatusOr<Trace> RunRounded(const Model& decoder, const Manifest& manifest, const Trial& trial);

}  // namespace npuc::ryzenai
