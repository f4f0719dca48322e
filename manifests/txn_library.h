#pragma once

#include <functional>
#include <map>

#include "support/system.h"

namespace npuc {

inline constexpr std::string_view kTxnArchive = "cache/txn_bins.zip";

// The transaction bins that one or more folders, zip files, listings and JSON manifests have.
class TxnLibrary {
 public:
  struct Bin {
    // It is part of AMD's core library, and needs no copy.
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

  // Refuses a library whose matmuls are all for another layout than npuc's, and says for which.
  Status CheckLayout() const;

  // Every key must have its bytes.
  Status WriteArchive(const fs::path& path, std::span<const std::string> keys) const;

 private:
  std::map<std::string, Bin> bins_;
};

}  // namespace npuc
