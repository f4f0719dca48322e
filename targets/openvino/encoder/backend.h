#pragma once

#include "targets/target.h"

namespace npuc::openvino {

// Encoders as the folder that GenAI's TextEmbeddingPipeline or TextRerankPipeline takes.
const Backend& Encoders();

}  // namespace npuc::openvino
