#pragma once

#include "targets/ryzenai/bundle.h"

namespace npuc::ryzenai {

// Seeded matrices, and the bytes that npuc packs them to. On the device, device_check.py compares
// these bytes with the output of AMD's packer.
StatusOr<Json> PackerCases(const Bundle& bundle);

}  // namespace npuc::ryzenai
