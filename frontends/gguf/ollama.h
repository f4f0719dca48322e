#pragma once

#include "frontends/gguf/container.h"

namespace npuc {

// Ollama's converter has keys and tensor names of its own, and leaves out or misstates some
// settings, which Ollama corrects as it loads a file. Makes the file say what llama.cpp's converter
// would have said. Any other file stays as it is.
Status RestateOllamasDialect(GgufFile& file);

}  // namespace npuc
