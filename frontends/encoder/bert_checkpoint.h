#pragma once

#include "frontends/checkpoint/checkpoint.h"
#include "frontends/encoder/encoder.h"

namespace npuc {

// Whether this model_type is BERT's or a descendant's.
bool IsBertType(std::string_view model_type);

// For such a checkpoint. `classifies` is as for ReadBert().
StatusOr<Encoder> ReadBertCheckpoint(const Checkpoint& checkpoint, bool classifies);

}  // namespace npuc
