#pragma once

#include <functional>
#include <map>

#include "support/system.h"
#include "targets/ryzenai/bins/kernel_catalog.h"

namespace npuc::ryzenai {

inline constexpr std::string_view kTxnArchive = "cache/txn_bins.zip";

// The transaction bins that one or more folders, zip files, listings, JSON manifests and
// installations of AMD's software have.
class TxnLibrary {
 public:
  struct Bin {
    // Whether the bin is part of AMD's core library, and so needs no copy in the bundle.
    bool built_in = false;
    // Gives the bin, checked. Empty if the bin is only listed.
    std::function<StatusOr<std::string>()> read;
  };

  // Of two copies of a bin, the first is used.
  static StatusOr<TxnLibrary> Open(std::span<const fs::path> paths);

  // By key, which is "<family>_<stem>".
  const std::map<std::string, Bin>& bins() const { return bins_; }
  std::vector<std::string> Keys() const;
  // Stands for the set of keys, wherever they came from.
  std::string Fingerprint() const;

  // The kernels of `wanted`, or with null of the newest generation that has matmuls here. Refuses
  // a library whose matmuls are all for another layout, and says for which.
  StatusOr<KernelCatalog> Catalog(const Generation* wanted) const;

  // Whether any of its sources holds files, rather than only their names.
  bool has_files() const { return !holders_.empty(); }
  // Every key must have its bytes.
  Status WriteArchive(const fs::path& path, std::span<const std::string> keys) const;
  // With every file of the library, be it a bin or not. Only the bins of `keys` are checked.
  Status WriteWholeArchive(const fs::path& path, std::span<const std::string> keys) const;

 private:
  std::map<std::string, Bin> bins_;
  // The zip files, and the folders of families.
  std::vector<fs::path> holders_;
};

}  // namespace npuc::ryzenai
