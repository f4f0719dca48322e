#include "support/os/accelerators.h"

namespace npuc {

Hardware QueryHardware() { return ReadLinuxHardware("/"); }

}  // namespace npuc
