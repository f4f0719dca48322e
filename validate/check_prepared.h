// The checks of the decoder graph itself, all on stock ONNX Runtime and in fp32.
#pragma once

#include "exec/generation.h"
#include "validate/check_matrices.h"
#include "validate/prompt.h"
#include "validate/result.h"

namespace npuc {

struct Trial {
  const Model& source;
  const Prompt& prompt;
  const CompareOptions& options;

  StatusOr<Trace> Run(const Model& model, std::string_view phase) const {
    return npuc::Run(model, prompt, options.ForRun(phase));
  }
};

// Takes the trial's prompt through a graph, for a target that checks more on the way.
using Runner = std::function<StatusOr<Trace>(const Model&, RunOptions)>;

// Separates the error of changing the weights from every other error. Adds the check "prepare",
// that the `exact` decoder graph gives the source's logits, and the change's own check, that each
// matrix is near its original. The effect on the logits is measured and, if ruinous, traced
// to a matrix, but fails no check. Returns the changed graph's run.
StatusOr<Trace> CheckChangedWeights(const Model& exact, const Model& changed,
                                    const WeightChange& change, const Trial& trial,
                                    Validation& validation, const Runner& run_changed = {});

// The largest relative L2 error between the logits of two graphs that compute the same in fp32.
double Fp32Tolerance(const Graph& source);

// The source's run in fp32. If ONNX Runtime refuses the source, gives nothing and adds a note.
StatusOr<std::optional<Trace>> RunSource(const Trial& trial, Validation& validation);

// The note for a source that ONNX Runtime refuses to run, for `reason`.
std::string SourceNotRun(std::string_view reason);

}  // namespace npuc
