// Writes tokenizer.json for an encoder that comes without one.
#pragma once

#include "frontends/chat/setup.h"
#include "frontends/gguf/container.h"

namespace npuc {

// From BERT's vocab.txt and tokenizer_config.json.
Status ConvertWordPieceList(FileSet& files);

// From a GGUF file's vocabulary, whatever its kind.
StatusOr<FileSet> TokenizerFilesOf(const GgufFile& file, int64_t vocabulary_size);

// Has the files' tokenizer.json neither cut nor pad, since the stored lengths are seldom the
// model's. With `lowercases`, it first puts a text in lower case.
Status SettleEncoderTokenizer(bool lowercases, FileSet& files);

}  // namespace npuc
