#include "frontends/chat/ends.h"

namespace npuc {

std::vector<std::string_view> EndsOfTurns(absl::FunctionRef<bool(std::string_view)> has) {
  std::vector<std::string_view> ends = {"<|eot_id|>",
                                        "<|eom_id|>",
                                        "<|im_end|>",
                                        "<|end|>",
                                        "<end_of_turn>",
                                        "<|endoftext|>",
                                        "<|end_of_text|>",
                                        "<|return|>",
                                        "<|call|>",
                                        "<|calls|>",
                                        "<|flush|>",
                                        "<turn|>",
                                        "<|tool_response>",
                                        "<EOT>",
                                        "[EOT]",
                                        "<end_of_utterance>",
                                        "<\uFF5Cend\u2581of\u2581sentence\uFF5C>"};
  std::erase_if(ends, [&](std::string_view text) { return !has(text); });
  // In the formats of gpt-oss and Solar, <|end|> only closes the reasoning before an answer.
  if ((has("<|return|>") && has("<|call|>")) || (has("<|calls|>") && has("<|flush|>")))
    std::erase(ends, "<|end|>");
  return ends;
}

}  // namespace npuc
