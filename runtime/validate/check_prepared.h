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

// A matmul whose matrix has been changed, by the names of its input and its result.
struct ChangedMatrix {
  std::string x;
  std::string y;
  int64_t k;
  // With no message.
  Failure place;
};

struct WeightChange {
  std::string check;
  // Completes "more than ...".
  std::string cause;
  double largest_error;
  std::vector<ChangedMatrix> matrices;
};

// Keeps the change's error apart from all others. Adds the check "prepare", that the `exact`
// decoder graph gives the source's logits, and the change's own, that each matrix is near its
// original. What that does to the logits is measured, but not judged. Gives the changed graph's
// run.
StatusOr<Trace> CheckChangedWeights(const Model& exact, const Model& changed,
                                    const WeightChange& change, const Trial& trial,
                                    Validation& validation);

// The same for the quantizer, whose check is "quantize".
Status CheckQuantizedSource(const Manifest& manifest, const Trial& trial, Validation& validation);

// Adds the check "logits" for a bundle of --target onnx.
Status CheckStockBundle(const Bundle& bundle, const Trial& trial, std::optional<double> max_error,
                        Validation& validation);

// The note for a source that ONNX Runtime refuses for that reason.
std::string SourceNotRun(std::string_view reason);

}  // namespace npuc
