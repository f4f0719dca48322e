#pragma once

#include "frontends/chat/setup.h"
#include "manifests/manifest.h"
#include "validate/result.h"

namespace npuc {

// Adds the check "chat": a runtime that reads the bundle's files gets the source's end tokens,
// sampling settings, model type, tokenizer, templates and other models. Only a system failure is an
// error.
Status CheckChat(const fs::path& folder, const Manifest& manifest, const ChatSetup& source,
                 Validation& validation);

// The files that the manifest lists, unread.
StatusOr<FileSet> ListedFiles(const fs::path& folder, const Manifest& manifest);

}  // namespace npuc
