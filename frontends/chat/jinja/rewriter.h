// Applies the rules to each expression of a template.
#pragma once

#include "frontends/chat/jinja/syntax.h"
#include "support/status.h"

namespace npuc::jinja {

// Adds to `unsupported` what no rule covers and a runtime lacks, such as "the filter 'sum'".
StatusOr<Block> RewriteExpressions(const Block& block, Faults& faults, Names& unsupported);

}  // namespace npuc::jinja
