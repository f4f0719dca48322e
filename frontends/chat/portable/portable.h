// Rewrites a model's tokenizer and chat template, so that they mean in the bundle's runtime what
// they mean in transformers. docs/4-reference/templates.md says which fault each rewrite is for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/chat/setup.h"

namespace npuc {

// Warns of what cannot be mended. A second call changes nothing. Only a system failure is an error.
Status MakeChatPortable(FileSet& files, std::vector<std::string>& warnings);

// OpenVINO GenAI probes a template with made-up chats. Where it does not recognize the result, it
// puts text of its own in place of tools, their calls and system messages. This makes the template
// give each probe what it looks for.
Status AnswerOpenVinoProbes(FileSet& files);
std::string_view WithoutProbeAnswers(std::string_view chat_template);

}  // namespace npuc
