#include <algorithm>

#include "support/paths.h"
#include "support/text.h"
#include "targets/ryzenai/bins/kernel_catalog.h"
#include "targets/ryzenai/checks/structure.h"
#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {
namespace {

// Whether AMD's runtime, given these kernels, would choose the bundle's shapes and find its bins.
void CheckFit(const Bundle& bundle, const KernelCatalog& catalog, CheckResult& result) {
  const Graph& graph = *bundle.model.graph;
  std::set<std::array<int64_t, 4>> seen;
  for (const Node* node : graph.nodes()) {
    for (const Projection& w : Projections(*node)) {
      const KernelShape packed = {w.attribute("real_K"), w.attribute("real_N")};
      // GQO's projection cannot be padded.
      const KernelShape own = {w.blocks() * w.block_size(), w.n()};
      const std::optional<KernelShape> chosen = catalog.ShapeFor(own, TileRows(w.block_size()));
      const bool fits = chosen == packed && (!node->Is(kGqo) || packed == own);
      if (fits || !seen.insert({own.k, own.n, packed.k, packed.n}).second) continue;
      result.failures.push_back(bundle.FailureAt(
          node->name,
          StrCat(own.k, " x ", own.n, " is packed as ", packed.k, " x ", packed.n, ", but ",
                 !chosen ? "no kernel holds it"
                         : StrCat("its kernel would be ", chosen->k, " x ", chosen->n))));
    }
  }
  const int64_t length = std::min(bundle.manifest.options.max_seq_len, kLongestPass);
  for (const KernelGroup& group : NeededKernelGroups(graph)) {
    const int64_t served = catalog.LongestServed(group);
    if (served == 0) {
      result.failures.push_back({StrCat("there are no bins for ", group.Describe())});
    } else if (served < length) {
      result.failures.push_back(
          {StrCat(group.Label(), " serves ", served, " tokens, not ", length)});
    }
  }
}

Status CheckArchive(const Bundle& bundle, std::set<std::string> expected, bool is_whole) {
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(bundle.folder, kTxnArchive));
  ABSL_ASSIGN_OR_RETURN(const TxnLibrary archive, TxnLibrary::Open({&path, 1}));
  for (const auto& [key, bin] : archive.bins()) {
    const bool is_needed = expected.erase(key) > 0;
    if (!is_needed && is_whole) continue;
    if (!is_needed || !bin.read) return BadInput(kTxnArchive, " has the needless bin ", key);
    ABSL_RETURN_IF_ERROR(bin.read().status());
  }
  if (expected.empty()) return OkStatus();
  return BadInput(kTxnArchive, " lacks ", Plural(expected.size(), "bin"), ", such as ",
                  *expected.begin());
}

}  // namespace

CheckResult CheckKernels(const Bundle& bundle) {
  CheckResult result{"kernels", Plural(bundle.keys.txn_groups.size(), "group")};
  if (!std::ranges::equal(NeededKernelGroups(*bundle.model.graph), bundle.keys.txn_groups, {},
                          &KernelGroup::Label, &TxnGroup::label)) {
    result.failures.push_back(
        {StrCat(kManifestFile, " does not list the groups that the graph needs")});
  }
  if (bundle.keys.txn_library.empty()) {
    result.summary += ", built with no library";
    return result;
  }

  std::vector<std::string> keys;
  std::set<std::string> copied;
  for (const TxnGroup& group : bundle.keys.txn_groups) {
    keys.insert(keys.end(), group.keys.begin(), group.keys.end());
    copied.insert(group.keys.begin(), group.keys.end());
    for (const std::string& key : group.core) copied.erase(key);
  }
  CheckFit(bundle, KernelCatalog(keys, *bundle.generation), result);
  int unchecked = 0;
  for (const TxnGroup& group : bundle.keys.txn_groups) {
    unchecked += group.unchecked ? 1 : 0;
    if (group.keys.empty() && !group.unchecked && result.failures.empty())
      result.failures.push_back({StrCat("there are no bins for ", group.label)});
  }
  if (unchecked > 0)
    absl::StrAppend(&result.summary, ", of which ", unchecked, " cannot be checked");
  if (!bundle.manifest.Lists(kTxnArchive)) {
    result.summary += ", no archive";
    return result;
  }
  absl::StrAppend(&result.summary, ", ", Plural(copied.size(), "bin"), " in ", kTxnArchive);
  if (const Status status = CheckArchive(bundle, std::move(copied), unchecked > 0); !status.ok()) {
    result.failures.push_back({std::string(status.message())});
  }
  return result;
}

CheckResult CheckLibraryFit(const Bundle& bundle, const TxnLibrary& library) {
  CheckResult result{"library"};
  const StatusOr<KernelCatalog> catalog = library.Catalog(bundle.generation);
  if (catalog.ok()) {
    CheckFit(bundle, *catalog, result);
  } else {
    result.failures.push_back({std::string(catalog.status().message())});
  }
  result.summary = result.failures.empty()
                       ? "the bundle fits it"
                       : "the bundle does not fit it; build it again with this library";
  return result;
}

}  // namespace npuc::ryzenai
