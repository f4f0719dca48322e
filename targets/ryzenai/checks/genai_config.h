#pragma once

#include "targets/ryzenai/bundle.h"

namespace npuc::ryzenai {

// The bundle's genai_config.json, if it has one, names its files and keeps the runtime's rules.
Status CheckGenaiConfig(const Bundle& bundle);

// The search.chunk_size of a bundle's genai_config.json; 0 if a prompt goes in whole.
int64_t PrefillChunkOf(const Bundle& bundle);

}  // namespace npuc::ryzenai
