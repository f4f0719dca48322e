#pragma once

#include "runtime/validate/compare.h"

namespace npuc {

struct ValidateOptions {
  fs::path bundle;
  // The source to compare with. Without one, nothing is run.
  fs::path against;
  // Another library that the bundle should fit.
  std::vector<fs::path> txn_libraries;
  CompareOptions compare;
  // A file of expectations. With `update`, it is written instead, if every check holds.
  fs::path expect = {};
  bool update = false;
  // Where to save the run for a device to repeat, if every check holds.
  fs::path record = {};
};

// A faulty bundle is a result, not an error.
StatusOr<Validation> Validate(const ValidateOptions& options);

}  // namespace npuc
