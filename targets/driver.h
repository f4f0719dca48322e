// The one way from a source to a planned bundle:
//
//   Backend::Wants  ->  prepare passes  ->  [canonical form]  ->  the target's passes  ->
//   Backend::Emit
#pragma once

#include "targets/target.h"

namespace npuc {

// Refuses options that are wrong whatever the model, such as a missing file.
Status CheckBuildOptions(const Target& target, const BuildOptions& options);

// Lowers the source's module in place, and plans its files. Reads no weights, and writes nothing.
StatusOr<Build> PlanBuild(const Target& target, Source& source, const BuildOptions& options,
                          std::span<PassHook* const> hooks);

// The passes alone, on the source's module or on a copy. Starts a build that records them.
StatusOr<Build> Lower(Module& module, const Source& source, const BuildOptions& options,
                      const Contract& contract, std::span<PassHook* const> hooks = {});

// The longest sequence that the source takes. If its files state none, --max-seq-len does.
int64_t SourceContextLength(const Source& source, const BuildOptions& options);

// A runtime pads a prompt to whole calls of `prefill` tokens, and the padding takes room in the
// cache. Rounds the user's `length` up to such calls if that stays within the model's context and
// `limit`, and any other length down. The source gets a warning of a change.
int64_t RoundToPrefillMultiple(int64_t length, int64_t prefill, Source& source,
                               const BuildOptions& options, int64_t limit = INT64_MAX);

}  // namespace npuc
