// The heads of each layer. Gemma 4's layers with no window have larger and fewer KV heads.
#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"

namespace npuc {

// The head size of the layers with no window. Errors are recorded in the status of `config`.
int64_t GlobalHeadSize(const Keys& config, const Decoder& decoder);

struct KvHeads {
  int64_t count;
  int64_t size;
};

KvHeads KvHeadsOf(const Keys& config, const Decoder& decoder, int64_t layer, bool slides);

}  // namespace npuc
