#pragma once

#include "manifests/report.h"

namespace npuc::cli {

// The report for people. `pass_seconds` may be empty.
std::string FormatReport(const Report& report, std::span<const double> pass_seconds);

// The operators before and after the passes.
std::string FormatCensus(const Report& report);

}  // namespace npuc::cli
