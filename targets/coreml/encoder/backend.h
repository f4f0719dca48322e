#pragma once

#include "targets/target.h"

namespace npuc::coreml {

// Encoders as one package with fixed shapes.
const Backend& Encoders();

}  // namespace npuc::coreml
