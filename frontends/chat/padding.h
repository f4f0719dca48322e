// onnxruntime-genai takes its pad_token_id for padding wherever it ends a prompt, and in a pipeline
// wherever it stands. It then predicts from the token before.
#pragma once

#include "frontends/chat/setup.h"

namespace npuc {

// No tokenizer or model gives a negative id. Gather reads it as the table's last row, and it
// decodes to no text.
inline constexpr int64_t kUnusedPadId = -1;

// Why ordinary prompts hold the token `id`, if they do.
StatusOr<std::optional<std::string_view>> WhyPromptsHold(int64_t id, const SpecialTokens& tokens,
                                                         const FileSet& files);

// The model's own padding token if it serves no other purpose, so that a batch may be padded with
// it. Otherwise kUnusedPadId.
int64_t ChoosePadId(const ChatSetup& chat);

}  // namespace npuc
