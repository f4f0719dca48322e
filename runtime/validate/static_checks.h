// The checks that need neither the source nor a run.
#pragma once

#include "manifests/txn_library.h"
#include "runtime/validate/bundle.h"

namespace npuc {

// Sizes and checksums, the manifest's own included. Only a system failure is an error.
StatusOr<CheckResult> CheckFiles(const fs::path& folder, const Manifest& manifest,
                                 bool manifest_is_intact, int threads);

// Each fused operator's operands and attributes, and the runtime's rules for them.
CheckResult CheckContract(const Bundle& bundle);

// Writer and readers of each edge agree on whether it holds real fp16 or bf16 bits.
CheckResult CheckEdges(const Bundle& bundle);

// The weight header agrees with the graph, and its tensors lie in their file without overlap.
CheckResult CheckHeader(const Bundle& bundle);

// The manifest and genai_config.json agree with the graph and the header.
CheckResult CheckManifest(const Bundle& bundle);

inline constexpr std::array kStructureChecks = {CheckContract, CheckEdges, CheckHeader,
                                                CheckManifest};

// These two take the graph's attributes on trust, so they need the contract to hold.
// The manifest's keys cover the graph, and the archive holds just those, undamaged.
CheckResult CheckKernels(const Bundle& bundle);
// The bundle could also run with the bins of another library.
CheckResult CheckLibraryFit(const Bundle& bundle, const TxnLibrary& library);

}  // namespace npuc
