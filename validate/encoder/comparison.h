// The comparison of an encoder's bundle with its source, in the steps of validate/comparison.h.
#pragma once

#include "exec/encoder/sequences.h"
#include "validate/comparison.h"

namespace npuc {

// A target's part in it.
struct EncoderComparison {
  // The bundle in stock operators and with open shapes. Activations have the source's names.
  const Model& model;
  // As Comparison::Restore().
  std::function<StatusOr<std::optional<Restored>>(const Model& exact, const CompareOptions&,
                                                  Validation&)>
      restore;
  bool computes_in_fp16 = false;
  // Whether even constants that the source keeps as floats are rounded.
  bool stores_fp16 = false;
};

// Adds the checks that need the source. A failed check is a result, and no error.
Status CompareEncoder(const EncoderComparison& comparison, const fs::path& bundle,
                      const Manifest& manifest, const Source& source, const CompareOptions& options,
                      Validation& validation);

// Fails unless the source is an encoder of the bundle's kind, or neither is an encoder.
Status CheckSameKind(const Manifest& manifest, const Source& source);

// A short sequence, which leaves most of a call to padding, and one that reaches beyond any window.
StatusOr<std::vector<TokenSequence>> TrialSequences(const Graph& encoder, int64_t longest,
                                                    const CompareOptions& options);

double Cosine(std::span<const float> a, std::span<const float> b);

// Each has a row for each text.
EncoderErrors ErrorsOf(std::span<const float> expected, std::span<const float> actual,
                       const EncoderSetup& setup);
CheckResult CheckResults(std::string name, const EncoderErrors& errors);

}  // namespace npuc
