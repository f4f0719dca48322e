// The checks of the stateful form that coremltools' loader does not make.
#pragma once

#include "targets/coreml/packages.h"

namespace npuc::coreml {

// The index on the state's first axis that a slice_by_index reads or a slice_update writes. Nothing
// unless that is a constant, and the slice is one entry long there.
std::optional<int64_t> SlotOf(const Node& slice);

// The check "state": in every function, each layer writes its keys and values to its own slots, at
// the call's positions, and then attends to those slots.
CheckResult CheckState(const Packages& packages);

// The check "meta": meta.yaml describes the packages, and leads a host to their files.
CheckResult CheckMeta(const fs::path& folder, const Manifest& manifest, const Packages& packages);

}  // namespace npuc::coreml
