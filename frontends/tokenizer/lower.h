#pragma once

#include "frontends/tokenizer/pipeline.h"
#include "frontends/tokenizer/tokenizer_json.h"

namespace npuc {

// The pipeline that does what tokenizer.json says, but for its truncation and padding, which are
// the caller's to ask for. An error names the step that npuc cannot follow.
StatusOr<TokenizerPipeline> LowerTokenizer(const TokenizerJson& source);
StatusOr<TokenizerPipeline> LowerTokenizer(const FileSet& files);

}  // namespace npuc
