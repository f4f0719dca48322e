// The decoder of a GGUF file, as llama.cpp understands it.
#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/gguf/container.h"

namespace npuc {

// Errors are recorded in the status of the file's metadata.
DecoderSizes ReadSizes(const GgufFile& file);

// Fails if a tensor is missing, or if the model that the metadata describes would not use a tensor.
StatusOr<Decoder> ReadDecoder(GgufFile& file, std::vector<std::string>& warnings,
                              Purpose purpose = Purpose::kGenerating);

}  // namespace npuc
