// The one comparison of a bundle with its source. It separates what a build loses on purpose from
// every other error:
//
//   source  ->  decoder graph  ->  the same, with the bundle's weights  ->  bundle
//        prepare            quantize                                  logits
#pragma once

#include "validate/runs/check_logits.h"
#include "validate/weights/check_quantized.h"

namespace npuc {

// The results that the bundle must give.
struct Reference {
  Trace& expected() { return source_results ? *source_results : *decoder_results; }
  // The model that gave expected().
  const Model& expected_model(const Trial& trial) const {
    return source_results ? trial.source : decoder;
  }

  // Restored::model.
  const Model& decoder;
  // Absent if source_results is set and ReferenceRunner() is empty.
  std::optional<Trace> decoder_results = {};
  // Present if the weights are unchanged, and the prepare passes have rewritten the source.
  std::optional<Trace> source_results = {};
};

// A run of the bundle, in the steps of Reference::expected().
struct BundleRun {
  Trace actual;
  // The results to compare.
  std::vector<std::string> names;
  // With the tolerance that the device's arithmetic needs.
  LogitErrors limit;
};

// A target's part in one comparison. Compare() calls the methods in this order.
class Comparison {
 public:
  virtual ~Comparison() = default;

  // Fits the seeded prompt's length, or the chunks in which the source takes it, to the runtime.
  virtual StatusOr<Prompt> PromptFor(const Source& source, const Manifest& manifest,
                                     const CompareOptions& options, Validation& validation) const {
    return MakePrompt(options, source, manifest.options.rotary_rows, validation);
  }

  // Compares the bundle's constants with the `exact` decoder graph's, and puts its weights into a
  // copy of that graph. Gives nothing after a failed check that rules a run out. `npuc eval` calls
  // this method alone.
  virtual StatusOr<std::optional<Restored>> Restore(const Model& exact,
                                                    const CompareOptions& options,
                                                    Validation& validation) = 0;

  // For a target that checks the reference's inner values as it runs.
  virtual Runner ReferenceRunner(const Trial& /*trial*/) { return {}; }

  // Runs the bundle on the CPU, and adds the target's own checks of that run. Gives nothing after a
  // failed check that rules a run out. May drop steps of the reference that have no logits on the
  // device.
  virtual StatusOr<std::optional<BundleRun>> RunBundle(Reference& reference, const Trial& trial,
                                                       Validation& validation) = 0;

  // Follows the check "logits", which is then the validation's last.
  virtual Status Conclude(Reference& /*reference*/, const BundleRun& /*run*/,
                          const Trial& /*trial*/, Validation& /*validation*/) {
    return OkStatus();
  }
};

// Adds the checks that need the source. A failed check is a result, and no error.
Status Compare(Comparison& comparison, const Manifest& manifest, const Source& source,
               const CompareOptions& options, Validation& validation);

// For Comparison::Conclude(): replaces the failed check "logits" if `actual` is within the run's
// limit of `expected`, where both are free of the error's `cause` thanks to the `remedy`.
void RejudgeLogits(const Trace& expected, const Trace& actual, const BundleRun& run,
                   std::string_view cause, std::string_view remedy, Validation& validation);

// The note for a source that ONNX Runtime refuses to run, for `reason`.
std::string SourceNotRun(std::string_view reason);

// Gives each failure that names a node the layer and the pass that the manifest has for that node.
void AddLayersToFailures(const Manifest& manifest, Validation& validation);

}  // namespace npuc
