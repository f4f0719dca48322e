// config.json, as transformers 4 and 5 write and read it.
#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"

namespace npuc {

// The settings of the language model, which a model that also sees images keeps apart.
Keys TextConfig(const Keys& config);

// `family` gives the defaults. Faults are left in the status of `config`.
DecoderSizes ReadSizes(const Keys& config, const Family& family);

// A decoder with all but its tensors.
StatusOr<Decoder> ReadSettings(const Keys& whole);

}  // namespace npuc
