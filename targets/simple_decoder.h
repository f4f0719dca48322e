// The steps that the targets share which start from a simple decoder (passes/simple/).
#pragma once

#include "passes/simple/simple_decoder.h"
#include "targets/build_passes.h"

namespace npuc {

// The longest sequence if --max-seq-len is not given: `longest`, unless the rotary tables end or
// change before, as LongRoPE's do. The source then gets a warning.
int64_t DefaultMaxSeqLen(Source& source, int64_t longest);

// Refuses the options that no such target acts on.
Status CheckSimpleOptions(const BuildOptions& options);

// Runs the prepare passes, the simplifying passes and then `own_passes`, for sequences of up to the
// preparation's max_seq_len.
StatusOr<Build> RunSimplePasses(Source& source, const BuildOptions& options,
                                std::span<const std::string_view> own_passes,
                                Compilation& compilation, std::span<PassHook* const> hooks);

// Lists the node in the manifest, so that validation can tell the layer of a fault.
void ListNode(const Node& node, Manifest& manifest);

}  // namespace npuc
