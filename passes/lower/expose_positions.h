#pragma once

#include "ir/graph.h"

namespace npuc {

// How many of the first `length` positions have the rotary tables of position 0. Fewer than
// `length` means that LongRoPE switches there, or that the tables end.
int64_t PositionsBeforeSwitch(const Model& model, int64_t length);

// The position below `length` at which LongRoPE switches to other tables, if there is one.
std::optional<int64_t> FindRopeSwitch(const Model& model, int64_t length);

// Makes every rotation of the model use, for all positions, the tables that the source uses in a
// sequence of `length` tokens.
Status PinRotaryTables(Model& model, int64_t length);

}  // namespace npuc
