#pragma once

#include "frontends/source.h"

namespace npuc {

// Warns of each size in an export's genai_config.json that differs from the graph. The bundle
// inherits these sizes, and onnxruntime-genai trusts them.
void WarnOfContradictions(Source& source);

}  // namespace npuc
