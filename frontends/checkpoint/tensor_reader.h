#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// In both, `whole` is all of config.json.
bool TiesEmbeddings(const Keys& whole, const Family& family);

// Fills in the decoder's tensors from a checkpoint's, which must have their plain names.
Status ReadCheckpointTensors(const Keys& whole, StoredTensors& tensors, Decoder& decoder);

}  // namespace npuc
