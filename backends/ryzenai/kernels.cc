#include "backends/ryzenai/kernels.h"

#include <algorithm>

namespace npuc::ryzenai {
namespace {

void PlanArchive(const Kernels& kernels, const std::set<std::string>& to_copy, Build& build) {
  const auto is_only_listed = [&](const std::string& key) {
    return !kernels.library->bins().at(key).read;
  };
  if (const auto listed = std::ranges::count_if(to_copy, is_only_listed); listed > 0) {
    build.report.warnings.push_back(StrCat(listed, " of the ", to_copy.size(),
                                           " bins to copy are only listed, so there is no ",
                                           kTxnArchive, "; add a --txn-library that holds them"));
  } else if (!to_copy.empty()) {
    build.archives.push_back(
        {std::string(kTxnArchive),
         [library = kernels.library, keys = std::vector(to_copy.begin(), to_copy.end())](
             const fs::path& path) { return library->WriteArchive(path, keys); }});
  }
}

}  // namespace

StatusOr<std::optional<Kernels>> OpenKernels(std::span<const fs::path> paths) {
  if (paths.empty()) return std::nullopt;
  NPUC_ASSIGN(TxnLibrary library, TxnLibrary::Open(paths));
  NPUC_TRY(library.CheckLayout());
  KernelCatalog catalog(library.Keys());
  return Kernels{std::make_shared<TxnLibrary>(std::move(library)), std::move(catalog)};
}

std::vector<KernelGroup> MissingGroups(const Compilation& compilation) {
  std::set<KernelGroup> missing;
  for (const KernelNeed& need : compilation.unmet) {
    if (!need.node->erased()) missing.insert(need.group);
  }
  return {missing.begin(), missing.end()};
}

void SelectBins(const Compilation& compilation, const Kernels* kernels, Build& build) {
  std::set<std::string> to_copy;
  for (const KernelGroup& group : NeededKernelGroups(*compilation.model.graph)) {
    Manifest::TxnGroup entry{.label = group.Label()};
    if (kernels) entry.keys = kernels->catalog.KeysFor(group, build.report.max_seq_len);
    for (const std::string& key : entry.keys) {
      if (kernels->library->bins().at(key).built_in) {
        entry.core.push_back(key);
      } else {
        to_copy.insert(key);
      }
    }
    const int count = static_cast<int>(entry.keys.size());
    build.report.kernels.push_back({.label = entry.label,
                                    .requested = count,
                                    .matched = count,
                                    .core = static_cast<int>(entry.core.size())});
    build.manifest.txn_groups.push_back(std::move(entry));
  }
  // How many bins a group would have is the library's to say, so one that it lacks counts as one.
  for (const KernelGroup& group : MissingGroups(compilation)) {
    build.report.kernels.push_back({.label = group.Label(), .requested = 1, .missing = 1});
  }

  if (!kernels) {
    if (build.manifest.nodes.empty()) return;
    build.report.warnings.emplace_back(
        "weights are padded to whole tiles only; AMD's runtime needs a build with --txn-library, "
        "which pads them to its kernels' shapes");
    return;
  }
  build.manifest.txn_library = kernels->library->Fingerprint();
  PlanArchive(*kernels, to_copy, build);
}

}  // namespace npuc::ryzenai
