#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"

namespace npuc {

// Sets the decoder's RoPEs from config.json. Errors are recorded in the status of `config`.
void ReadRopes(const Keys& config, Decoder& decoder);

}  // namespace npuc
