#include "validate/sensitivity.h"

#include <absl/strings/str_format.h>

#include "ir/ops.h"

namespace npuc {

void RoundThrough(DType precision, Value& value) {
  Graph& graph = *value.graph();
  Node* position = value.producer()->next();
  const auto cast = [&](Value* input, DType dtype) {
    Node* node = graph.Insert(position, op::Cast::kInfo.name, "", std::array{input});
    node->attributes.Set("to", static_cast<int64_t>(dtype));
    return node->AddOutput(graph.UniqueValueName(value.name()), value.type.As(dtype));
  };
  Value* narrow = cast(&value, precision);
  Graph::Supersede(value, *cast(narrow, DType::kFloat32));
  narrow->producer()->SetInput(0, &value);
}

void AllowForSensitivity(Reference& reference, Trace rounded, DType precision, const BundleRun& run,
                         Validation& validation) {
  constexpr double kSensitivityMargin = 2;
  LogitErrors& errors = *validation.logits;
  // Against the same graph unrounded, or a faulty prepare pass would pass for sensitivity.
  const double inherent = ErrorAtSamePositions(*reference.decoder_results, std::move(rounded),
                                               run.actual, run.names, errors.is_median);
  if (kSensitivityMargin * inherent <= errors.tolerance) return;

  const bool is_capped = !(kSensitivityMargin * inherent <= kWidestLogitTolerance);
  errors = run.limit;
  errors.tolerance = is_capped ? kWidestLogitTolerance : kSensitivityMargin * inherent;
  CheckResult& check = validation.checks.back() =
      CheckLogits(reference.expected(), run.actual, run.names, errors);
  validation.notes.push_back(absl::StrFormat(
      "rounding the source itself to %s moves its logits by %.2g on these tokens, so the limit "
      "is %g times that, and at most %g",
      precision == DType::kFloat16 ? "fp16" : "bf16", inherent, kSensitivityMargin,
      kWidestLogitTolerance));
  if (is_capped && errors.relative_l2 > errors.tolerance) {
    check.failures.push_back(
        {"nothing can be concluded, since rounding alone moves the source's logits too far on "
         "this input; try --tokens of a real text"});
  }
}

}  // namespace npuc
