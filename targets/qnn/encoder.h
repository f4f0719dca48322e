#pragma once

#include "targets/target.h"

namespace npuc::qnn {

// Encoders as one graph with fixed shapes, all of which the HTP takes.
const Backend& Encoders();

}  // namespace npuc::qnn
