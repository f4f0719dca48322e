// The checks that need neither the source nor a run.
#pragma once

#include "targets/ryzenai/bins/txn_library.h"
#include "targets/ryzenai/bundle.h"

namespace npuc::ryzenai {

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

// The next two checks trust the graph's attributes, so they need the contract to hold.
// CheckKernels: the manifest's keys cover the graph, and the archive holds exactly those bins,
// undamaged.
CheckResult CheckKernels(const Bundle& bundle);
// The bundle could also run with the bins of another library.
CheckResult CheckLibraryFit(const Bundle& bundle, const TxnLibrary& library);

}  // namespace npuc::ryzenai
