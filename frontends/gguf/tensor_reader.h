#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/gguf/container.h"

namespace npuc {

// Fills in the decoder's tensors, and scales its first RoPE by the file's divisors.
Status ReadGgufTensors(GgufFile& file, Decoder& decoder);

}  // namespace npuc
