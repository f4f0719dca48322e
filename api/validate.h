#pragma once

#include "runtime/validate/result.h"
#include "weights/file_writer.h"

namespace npuc {

struct ValidateOptions {
  fs::path bundle;
  // The source to compare with. Without one, nothing is run.
  fs::path against;
  // Another library that the bundle should fit.
  std::vector<fs::path> txn_libraries;

  // The last `decode` of these run one at a time. If there are none, they are drawn from `seed`.
  std::vector<int64_t> tokens;
  int prefill = 7;
  int decode = 8;
  uint64_t seed = 0;
  // The logits' largest relative L2 error. By default, what bf16 may cause in a model this deep.
  std::optional<double> max_error;

  int threads = 0;
  Progress progress;
};

// A faulty bundle is a result, not an error.
StatusOr<Validation> Validate(const ValidateOptions& options);

}  // namespace npuc
