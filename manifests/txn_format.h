#pragma once

#include "support/bytes.h"
#include "support/status.h"

namespace npuc {

// Checks that a transaction bin is whole: version 0.1 of aie-rt's format, whose operations fill
// exactly the size that its header states.
Status CheckTransaction(Bytes bin);

}  // namespace npuc
