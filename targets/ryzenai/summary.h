#pragma once

#include "targets/target.h"

namespace npuc::ryzenai {

// The coverage of the transaction bins, and what runs where.
TargetSummary Summarize(const Report& report);

}  // namespace npuc::ryzenai
