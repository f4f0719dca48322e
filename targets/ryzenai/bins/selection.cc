#include "targets/ryzenai/bins/selection.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "support/machine.h"
#include "support/paths.h"
#include "targets/ryzenai/bins/installation.h"
#include "targets/ryzenai/ops.h"
#include "targets/ryzenai/options.h"

namespace npuc::ryzenai {
namespace {

// With groups that could not be checked, the runtime gets the whole library to look in.
void PlanArchive(const Kernels& kernels, const std::set<std::string>& to_copy, Build& build) {
  const std::shared_ptr<const TxnLibrary>& library = kernels.library;
  std::vector<std::string>& warnings = build.report.warnings;
  const std::vector<std::string>& unchecked = build.report.unchecked_kernels;
  const bool is_whole = !unchecked.empty();
  if (is_whole) {
    warnings.push_back(
        StrCat("these kernels could not be checked, since no bin of their kinds has "
               "a name that npuc knows, so the bundle needs AMD's whole archive: ",
               absl::StrJoin(unchecked, ", ")));
  }
  const auto is_only_listed = [&](const std::string& key) { return !library->bins().at(key).read; };
  if (const auto listed = std::ranges::count_if(to_copy, is_only_listed);
      listed > 0 || (is_whole && !library->has_files())) {
    warnings.push_back(StrCat(listed, " of the ", to_copy.size(),
                              " bins to copy are only listed, so there is no ", kTxnArchive,
                              "; add a --txn-library that holds them"));
  } else if (is_whole || !to_copy.empty()) {
    const std::vector keys(to_copy.begin(), to_copy.end());
    build.archives.push_back({std::string(kTxnArchive), [=](const fs::path& path) {
                                return is_whole ? library->WriteWholeArchive(path, keys)
                                                : library->WriteArchive(path, keys);
                              }});
  }
}

// The generation that --kernels or the attribute mladf_version names. Null if neither is given.
StatusOr<const Generation*> AskedFor(const BuildOptions& options, const Strategy& strategy) {
  std::set<std::string> names = {options.values.Text(kKernels)};
  for (const Strategy::Step& step : strategy.steps) {
    if (const auto given = step.attributes.find(kVersion); given != step.attributes.end())
      names.insert(given->second);
  }
  names.erase("");
  if (names.empty()) return nullptr;
  if (names.size() > 1) {
    return BadInput("--kernels and the attribute mladf_version must agree, but they ask for ",
                    absl::StrJoin(names, " and "));
  }
  return FindGeneration(*names.begin());
}

StatusOr<Kernels> OpenLibraries(std::span<const fs::path> paths, const Generation* wanted) {
  ABSL_ASSIGN_OR_RETURN(TxnLibrary library, TxnLibrary::Open(paths));
  ABSL_ASSIGN_OR_RETURN(KernelCatalog catalog, library.Catalog(wanted));
  return Kernels{.generation = FindGeneration(catalog.generation().name),
                 .library = std::make_shared<TxnLibrary>(std::move(library)),
                 .catalog = std::move(catalog)};
}

}  // namespace

StatusOr<Kernels> OpenKernels(const BuildOptions& options, const Strategy& strategy) {
  ABSL_ASSIGN_OR_RETURN(const Generation* wanted, AskedFor(options, strategy));
  if (const std::vector<fs::path> given = GivenLibraries(options.values); !given.empty())
    return OpenLibraries(given, wanted);
  const bool is_for_amd = options.values.Text(kRuntime) != "reference";
  // AMD's installations have only v2 bins.
  if (is_for_amd && !options.values.Has(kTxnLibrary) && wanted != &kV1) {
    if (const std::optional<fs::path> installed = FindBinsOfThisMachine(MachineRoot())) {
      ABSL_ASSIGN_OR_RETURN(Kernels kernels,
                            Within(OpenLibraries({&*installed, 1}, wanted),
                                   "AMD's installed bins (--txn-library none does without them)"));
      kernels.installed = *installed;
      return kernels;
    }
  }
  return Kernels{.generation = wanted ? wanted : &kV2, .are_bins_missed = is_for_amd};
}

std::vector<fs::path> GivenLibraries(const OptionValues& values) {
  std::vector<fs::path> paths = values.Paths(kTxnLibrary);
  std::erase(paths, "none");
  return paths;
}

void SelectBins(const Graph& graph, const Npu& npu, const Kernels& kernels, ManifestKeys& keys,
                Build& build) {
  std::set<std::string> to_copy;
  for (const KernelGroup& group : NeededKernelGroups(graph)) {
    TxnGroup entry{.label = group.Label()};
    if (const auto& catalog = kernels.catalog) {
      entry.unchecked = !catalog->CanCheck(group);
      entry.keys = catalog->KeysFor(group, std::min(build.report.max_seq_len, kLongestPass));
    }
    if (entry.unchecked) build.report.unchecked_kernels.push_back(entry.label);
    for (const std::string& key : entry.keys) {
      if (kernels.library->bins().at(key).built_in) {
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
    keys.txn_groups.push_back(std::move(entry));
  }
  // Only the library knows how many bins a group has, so a missing group counts as one bin.
  for (const KernelGroup& group : npu.MissingKernels()) {
    build.report.kernels.push_back({.label = group.Label(), .requested = 1, .missing = 1});
  }

  if (kernels.are_bins_missed && !build.manifest.nodes.empty()) {
    build.report.warnings.emplace_back(
        "the bundle lacks AMD's kernel bins, which the NPU needs; install Ryzen AI and compile "
        "again, or pass its dyn_bins.zip as --txn-library");
  }
  if (!kernels.library) return;
  if (!kernels.installed.empty())
    build.advice.push_back("the bins are from " + PathText(kernels.installed));
  keys.txn_library = kernels.library->Fingerprint();
  PlanArchive(kernels, to_copy, build);
}

}  // namespace npuc::ryzenai
