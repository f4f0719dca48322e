// Expectations: a JSON file of the figures that a build must achieve. docs/ci.md describes its
// keys.
#pragma once

#include "manifests/report.h"
#include "validate/result.h"

namespace npuc {

struct Expectations {
  // An unknown key is an error.
  static StatusOr<Expectations> Load(const fs::path& file);
  // Expectations that this build meets: its exact counts and sizes, and its errors with some
  // headroom.
  static Expectations MetBy(const Report& report, const Validation& validation);

  // Whether a bound is on something that only a run measures.
  bool needs_source() const;
  CheckResult Check(const Report& report, const Validation& validation) const;
  std::string ToJson() const;

  // The exact number of rewrites of each pass that is listed.
  std::vector<std::pair<std::string, int>> passes;
  // By their keys.
  std::map<std::string, double> bounds;
};

}  // namespace npuc
