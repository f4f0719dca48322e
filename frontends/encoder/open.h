#pragma once

#include "frontends/gguf/container.h"
#include "frontends/input.h"
#include "frontends/source.h"

namespace npuc {

// Whether the files beside a checkpoint or an export show an embedding model or a reranker.
bool IsEncoderFolder(const fs::path& folder);

// Both give a source with its graph, its `encoder` and its tokenizer. `pooling` is as in
// SourceOptions.
StatusOr<Source> OpenEncoder(const Input& input, const SourceOptions& options);
StatusOr<Source> OpenEncoder(GgufFile& file, const std::string& pooling);

}  // namespace npuc
