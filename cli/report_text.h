#pragma once

#include "cli/terminal.h"
#include "manifests/report.h"

namespace npuc::cli {

// kBrief has the passes that replaced or nearly replaced something, the headline, and the warnings
// that ask for action.
enum class Detail : uint8_t { kBrief, kAll };

// What the user got: the loss, what is on the NPU, and the warnings.
Status AddOutcome(const Report& report, Detail detail, Page& page);

// How it came about: the passes, the CPU's nodes and the kernels. `pass_seconds` may be empty.
Status AddAccount(const Report& report, std::span<const double> pass_seconds, Detail detail,
                  Page& page);

// The operators before and after the passes.
void AddCensus(const Report& report, Page& page);

// "layers.7/mlp" gives "layers.N/mlp".
std::string WithoutLayerNumber(std::string_view name);

}  // namespace npuc::cli
