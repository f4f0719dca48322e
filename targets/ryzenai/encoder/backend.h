#pragma once

#include "targets/target.h"

namespace npuc::ryzenai {

// Encoders for AMD's VitisAI provider, which compiles a float graph with fixed shapes by itself.
const Backend& Encoders();

}  // namespace npuc::ryzenai
