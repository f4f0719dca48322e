// The filter: which transaction bins a lowered graph needs of a library.
#pragma once

#include "targets/build.h"
#include "targets/ryzenai/bins/txn_library.h"
#include "targets/ryzenai/manifest.h"
#include "targets/ryzenai/npu.h"

namespace npuc::ryzenai {

struct Kernels {
  const Generation* generation;
  // Whether neither an option nor a library chose the generation.
  bool is_default = false;
  // Both are absent with no --txn-library.
  std::shared_ptr<const TxnLibrary> library;
  std::optional<KernelCatalog> catalog;
};

// Settles the generation, from the options, the strategy's mladf_version and the libraries.
StatusOr<Kernels> OpenKernels(const BuildOptions& options, const Strategy& strategy);

// Fills in the report's coverage and the manifest's keys, and plans the archive.
void SelectBins(const Graph& graph, const Npu& npu, const Kernels& kernels, ManifestKeys& keys,
                Build& build);

}  // namespace npuc::ryzenai
