// Whether each matrix that a build has changed gives nearly the products of its original, on stock
// ONNX Runtime and seeded inputs.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "exec/steps.h"
#include "validate/decoder_graph.h"
#include "validate/result.h"

namespace npuc {

// A matmul whose matrix has been changed, by the names of its input and its result.
struct ChangedMatrix {
  std::string x;
  std::string y;
  int64_t k;
  // With no message.
  Failure place;
  // False for a mixture of experts, where a small change may send a token to another expert.
  bool is_linear = true;
};

// Calibration moves the error to directions that text seldom takes, but that random inputs do.
inline constexpr double kLargestCalibratedError = 0.6;

struct WeightChange {
  std::string check;
  // Completes "more than ...".
  std::string cause;
  double largest_error;
  std::vector<ChangedMatrix> matrices;
};

// Both graphs are about to run anyway, so their large matrices take the seeded inputs in passing.
class MatrixCheck {
 public:
  // Both graphs are in fp32.
  MatrixCheck(const Model& exact, const Model& changed, const WeightChange& change);

  // For a run of the exact graph, and then for a run of the changed one.
  std::map<std::string, Probe> ExactProbes();
  std::map<std::string, Probe> ChangedProbes();

  // Runs the matmuls that were not probed.
  StatusOr<CheckResult> Finish(int threads);

 private:
  struct Entry {
    const ChangedMatrix* matrix;
    std::optional<Array> expected = {};
    std::optional<double> error = {};
  };

  Array InputOf(const Entry& entry) const;
  std::map<std::string, Probe> Probes(void (*see)(Entry&, const Array&));
  static void Compare(Entry& entry, const Array& actual);

  const Model& exact_;
  const Model& changed_;
  const WeightChange& change_;
  ValueMap before_;
  ValueMap after_;
  std::vector<Entry> entries_;
};

}  // namespace npuc
