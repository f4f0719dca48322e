#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"

namespace npuc {

// Sets the decoder's ropes and its query growth. `keys` is SettingsOf() the file, and its status
// records any error.
void ReadGgufRopes(const Keys& keys, Decoder& decoder);

}  // namespace npuc
