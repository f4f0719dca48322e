#pragma once

#include "frontends/source.h"

namespace npuc {

// If an encoder takes its texts in a chat template, renders that for each prompt, so that neither
// the bundle nor its runtime needs Jinja. Does nothing for any other source.
Status CompleteFrames(Source& source);

}  // namespace npuc
