#pragma once

#include "exec/generation.h"
#include "validate/result.h"

namespace npuc {

double RelativeL2(std::span<const float> expected, std::span<const float> actual);

// Under a wider limit on the logits' relative L2 error, a wrong bundle could pass.
inline constexpr double kWidestLogitTolerance = 0.24;

// The relative L2 error that bf16 may cause in the logits. docs/4-reference/validation.md derives
// it.
double DefaultLogitTolerance(size_t fused_operators);

// The same for a device that computes in fp16.
double Fp16Tolerance(size_t layers);

// The largest relative L2 error between the logits of two graphs that compute the same in fp32.
double Fp32Tolerance(const Graph& source);

// Compares the named results of two runs, position by position. A result with fewer positions than
// the reference holds the last positions. The caller sets the tolerance in `errors`, and the other
// fields are filled in.
CheckResult CheckLogits(const Trace& expected, const Trace& actual,
                        std::span<const std::string> names, LogitErrors& errors);

// Nothing for a model that does not go from input_ids to logits.
std::optional<Replay> ReplayOf(const Prompt& prompt, const Trace& expected, const Trace& actual);

// The error of `rounded`, at just the positions that `actual` has.
double ErrorAtSamePositions(const Trace& expected, Trace rounded, const Trace& actual,
                            std::span<const std::string> names, bool is_median);

}  // namespace npuc
