// The token that fills a prompt's last window. onnxruntime-genai takes a prompt to end at the first
// such token, so a pad id that a chat template uses, as the end token often is, spoils the answer.
#pragma once

#include "frontends/chat/setup.h"
#include "partitioner/device.h"

namespace npuc::qnn {

// The model's own padding token if no prompt can hold it, and otherwise a token of which that is
// true. If there is none, gives the last token and a warning.
StatusOr<int64_t> ChoosePadding(const ChatSetup& chat, int64_t vocabulary,
                                std::vector<std::string>& warnings);

// Why the token is sure to occur in prompts, if it is.
StatusOr<Refusal> RefusePadding(int64_t id, const ChatSetup& chat);

}  // namespace npuc::qnn
