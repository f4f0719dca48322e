// The checks of the decoder graph itself, all on stock ONNX Runtime and in fp32.
#pragma once

#include "runtime/validate/bundle.h"
#include "runtime/validate/generation.h"

namespace npuc {

struct Trial {
  const Model& source;
  const Prompt& prompt;
  int threads;
};

// Keeps the quantizer's error apart from all others. Adds the check "prepare", that the decoder
// graph with the source's weights gives the source's logits, and "quantize", that each quantized
// matrix is near its original. What that does to the logits is measured, but not judged.
Status CheckQuantizedSource(const Manifest& manifest, const Trial& trial, Validation& validation);

// Adds the check "logits" for a bundle of --target onnx.
Status CheckStockBundle(const Bundle& bundle, const Trial& trial, std::optional<double> max_error,
                        Validation& validation);

// The note for a source that ONNX Runtime refuses for that reason.
std::string SourceNotRun(std::string_view reason);

}  // namespace npuc
