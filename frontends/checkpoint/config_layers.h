#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"

namespace npuc {

// Gives each layer its parts from config.json, without their tensors. The decoder's RoPEs must be
// set. Errors are recorded in the status of `config`.
void ReadLayers(const Keys& config, Decoder& decoder);

// The kind of each layer, in the words of layer_types. Empty if config.json lists none.
std::vector<std::string> LayerTypesOf(const Keys& config);

}  // namespace npuc
