#pragma once

#include "api/evaluate.h"
#include "targets/encoder.h"

namespace npuc {

// Runs the texts through the source, as its own library would, and through the bundle, on the CPU.
StatusOr<EncoderEvaluation> EvaluateEncoder(const EvaluateOptions& options, const Source& source,
                                            const EncoderArtifact& artifact);

}  // namespace npuc
