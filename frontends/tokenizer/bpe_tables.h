#pragma once

#include "frontends/tokenizer/tokenizer_json.h"

namespace npuc {

// The tables with which OpenVINO's BPETokenizer gives the ids of tokenizer.json's model.
// `is_byte_level` says that its words are in GPT-2's printable alphabet.
StatusOr<BpeTables> MakeBpeTables(const TokenizerJson& tokenizer, bool is_byte_level);

}  // namespace npuc
