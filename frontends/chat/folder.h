// The chat setup that the files beside a model give.
#pragma once

#include "frontends/chat/setup.h"
#include "support/system.h"

namespace npuc {

// Adds the folder's tokenizer, template and config files, in place of any with the same names.
Status AddChatFiles(const fs::path& folder, FileSet& files);

// Adds the models that a genai_config.json names beside its decoder, such as a vision encoder, with
// their weights and configs.
Status AddOtherModels(const fs::path& folder, const Json& genai_config, FileSet& files);

// Completes the files, and reads the tokens and settings from them. `genai_config` is an empty
// object for a model that has none. A file that cannot be parsed gives a warning.
StatusOr<ChatSetup> ReadChatSetup(FileSet files, const Json& genai_config,
                                  std::vector<std::string>& warnings);

}  // namespace npuc
