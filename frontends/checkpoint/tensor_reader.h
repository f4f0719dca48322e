#pragma once

#include "frontends/checkpoint/quantized/scheme.h"
#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// In both, `whole` is all of config.json.
bool TiesEmbeddings(const Keys& whole, const Family& family);

// How a checkpoint stores its matrices, beyond what their names and shapes tell.
struct Storage {
  QuantizationScheme quantization;
  // Whether RoPE rotates adjacent pairs of Q and K.
  bool interleaves_qk;
};

// Fills in the decoder's tensors from a checkpoint's, which must have their plain names and have
// been through DecodeWeights().
Status ReadCheckpointTensors(const Keys& whole, const Storage& storage, StoredTensors& tensors,
                             Decoder& decoder);

}  // namespace npuc
