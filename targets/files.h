// The files that several targets write.
#pragma once

#include "frontends/source.h"
#include "manifests/genai_config.h"
#include "targets/build.h"

namespace npuc {

Status AddCopy(const fs::path& path, Build& build);

// Constants above `threshold` bytes go to `data`, which the caller adds when it is complete.
Status AddModel(const Model& model, const std::string& name, FileLayout& data, uint64_t threshold,
                Build& build);

// The tokenizer's files, and the like.
void AddChatFiles(const FileSet& files, Build& build);

// The same, with the tokens and the sampling settings in generation_config.json, for a runtime that
// has no config of its own.
void AddChatSetup(const ChatSetup& chat, Build& build);

// genai_config.json for the source's graph as it now is, and the chat files.
Status AddGenaiFiles(const Source& source, RuntimeSetup setup, Build& build);

}  // namespace npuc
