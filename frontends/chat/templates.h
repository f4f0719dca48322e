// The chat template. It has four spellings, and the runtimes disagree on which one wins.
#pragma once

#include "frontends/chat/setup.h"

namespace npuc {

inline constexpr std::string_view kNamedTemplatesFolder = "additional_chat_templates/";

// The default template as transformers chooses it, with Unix line ends. Empty if there is none.
StatusOr<std::string> FindChatTemplate(const FileSet& files);

// Changes just the files from which onnxruntime-genai or transformers would get another template
// than FindChatTemplate(), or none.
Status UnifyChatTemplate(FileSet& files);

// Adds a template that a caller picks by name, such as "tool_use".
Status PutNamedTemplate(std::string_view name, std::string text, FileSet& files);

}  // namespace npuc
