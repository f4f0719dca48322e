#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/gguf/container.h"

namespace npuc {

// Gives each layer the parts that llama.cpp would, without their tensors. The decoder's RoPEs must
// be set. Errors are recorded in the status of the file's metadata.
void ReadLayers(const GgufFile& file, Decoder& decoder, std::vector<std::string>& warnings);

}  // namespace npuc
