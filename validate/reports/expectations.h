// Expectations: a JSON file of the figures that a build must achieve. docs/3-guides/2-ci.md
// describes its keys.
#pragma once

#include "manifests/report.h"
#include "validate/encoder/evaluation.h"
#include "validate/eval/evaluation.h"

namespace npuc {

struct Expectations {
  // Where a bound's figure comes from: the build's report, a validation's run, or an evaluation.
  enum class Subject : uint8_t { kReport, kValidation, kText };

  // An unknown key is an error.
  static StatusOr<Expectations> Load(const fs::path& file);
  // Expectations that this build meets: its exact counts and sizes, and its errors with some
  // headroom.
  static Expectations MetBy(const Report& report, uint64_t bundle_bytes,
                            const Validation& validation);

  // The key of any bound on `subject`.
  std::optional<std::string_view> FindBoundOn(Subject subject) const;
  // Each passes over the bounds on the other's subject, so the caller must have refused them.
  CheckResult Check(const Report& report, uint64_t bundle_bytes,
                    const Validation& validation) const;
  CheckResult Check(const Report& report, uint64_t bundle_bytes,
                    const TextEvaluation& evaluation) const;
  CheckResult Check(const Report& report, uint64_t bundle_bytes,
                    const EncoderEvaluation& evaluation) const;

  std::string ToJson() const;

  // The exact number of rewrites of each pass that is listed.
  std::vector<std::pair<std::string, int>> passes;
  // By their keys.
  std::map<std::string, double> bounds;
};

}  // namespace npuc
