// config.json, as transformers 4 and 5 write and read it.
#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"

namespace npuc {

// The language model's settings: the text_config of a multimodal model, or else `config` itself.
Keys TextConfig(const Keys& config);

// The name of the file that holds the settings, for messages.
std::string FileNameOf(const Keys& config);

// `family` gives the defaults. Errors are recorded in the status of `config`.
DecoderSizes ReadSizes(const Keys& config, const Family& family);

// The decoder that config.json describes, without its tensors. `whole` is the top-level object.
StatusOr<Decoder> ReadSettings(const Keys& whole, Purpose purpose = Purpose::kGenerating);

}  // namespace npuc
