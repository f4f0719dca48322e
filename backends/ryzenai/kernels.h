// The filter: which transaction bins a lowered graph needs of a library.
#pragma once

#include "backends/build.h"
#include "manifests/txn_library.h"
#include "passes/pass.h"

namespace npuc::ryzenai {

struct Kernels {
  std::shared_ptr<const TxnLibrary> library;
  KernelCatalog catalog;
};

// Nothing for no paths.
StatusOr<std::optional<Kernels>> OpenKernels(std::span<const fs::path> paths);

// Fills in the report's coverage and the manifest's keys, and plans the archive.
void SelectBins(const Compilation& compilation, const Kernels* kernels, Build& build);

// The groups for want of which something stayed on the CPU, sorted.
std::vector<KernelGroup> MissingGroups(const Compilation& compilation);

}  // namespace npuc::ryzenai
