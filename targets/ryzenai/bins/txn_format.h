#pragma once

#include "support/bytes.h"
#include "support/status.h"

namespace npuc::ryzenai {

// Checks that a transaction bin is whole: version 0.1 of aie-rt's format, whose operations fill
// exactly the size that its header states. If it `may_be_compact`, version 1.0 passes too, on its
// size alone: npuc does not know that encoding's operations.
Status CheckTransaction(Bytes bin, bool may_be_compact = false);

}  // namespace npuc::ryzenai
