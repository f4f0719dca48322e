// Runs a bundle and its source, and compares them: each operator alone, then the logits.
#pragma once

#include "frontends/source.h"
#include "runtime/validate/bundle.h"
#include "runtime/validate/generation.h"

namespace npuc {

struct CompareOptions {
  // The last `decode` of these run one at a time. If there are none, they are drawn from `seed`.
  std::vector<int64_t> tokens;
  int prefill = 7;
  int decode = 8;
  uint64_t seed = 0;
  // The logits' largest relative L2 error. By default, what bf16 may cause in this model.
  std::optional<double> max_error;

  int threads = 0;
  Progress progress;
};

// Also notes what the source stands for, if ONNX Runtime cannot run it as it is.
StatusOr<Prompt> MakePrompt(const CompareOptions& options, const Source& source,
                            Validation& validation);

// The bundle must have passed the structural checks.
Status CompareWithSource(const Bundle& bundle, const Source& source, const CompareOptions& options,
                         Validation& validation);

}  // namespace npuc
