#pragma once

#include "cli/terminal.h"
#include "manifests/report.h"

namespace npuc::cli {

// The report for people. `pass_seconds` may be empty.
Status AddReport(const Report& report, std::span<const double> pass_seconds, Page& page);

// The operators before and after the passes.
void AddCensus(const Report& report, Page& page);

}  // namespace npuc::cli
