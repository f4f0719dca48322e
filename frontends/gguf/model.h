// The decoder of a GGUF file, as llama.cpp understands it.
#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/gguf/container.h"

namespace npuc {

// Faults are left in the status of the file's metadata.
DecoderSizes ReadSizes(const GgufFile& file);

StatusOr<Decoder> ReadDecoder(GgufFile& file, std::vector<std::string>& warnings);

}  // namespace npuc
