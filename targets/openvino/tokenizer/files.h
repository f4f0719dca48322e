#pragma once

#include "frontends/chat/setup.h"
#include "frontends/encoder/setup.h"
#include "targets/build.h"

namespace npuc::openvino {

// Adds the tokenizer's and the detokenizer's IR to the build, or else one warning that says why
// there is none. Only a system failure is an error.
Status AddTokenizerIr(const ChatSetup& chat, Build& build);

// The same for an encoder, which has no detokenizer.
Status AddEncoderTokenizerIr(const FileSet& files, const EncoderSetup& setup,
                             bool takes_token_types, Build& build);

}  // namespace npuc::openvino
