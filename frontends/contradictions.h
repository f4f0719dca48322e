#pragma once

#include "frontends/source.h"

namespace npuc {

// Warns where an export's genai_config.json states other sizes than its graph has. The bundle gets
// that file, and onnxruntime-genai believes it.
void WarnOfContradictions(Source& source);

}  // namespace npuc
