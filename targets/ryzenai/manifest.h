// This target's keys in manifest.json, and the names of its files. schemas/manifest.schema.json
// describes them.
#pragma once

#include "manifests/manifest.h"

namespace npuc::ryzenai {

inline std::string OpsLibraryFile() { return SharedLibraryName("npuc_ops"); }

inline std::string WeightFileName(const std::string& model_name) { return model_name + ".bin"; }
inline std::string HeaderFileName(const std::string& model_name) { return model_name + ".pb.bin"; }

// The transaction bins of one kernel at one shape.
struct TxnGroup {
  std::string label;
  std::vector<std::string> keys;
  // The keys whose bins are built into AMD's runtime.
  std::vector<std::string> core;
  // Whether the library's names did not tell if the library has this group.
  bool unchecked = false;
};

struct ManifestKeys {
  static StatusOr<ManifestKeys> Of(const Manifest& manifest);
  void AddTo(Manifest& manifest) const;

  // The kernel generation. Empty in the first releases, which had only v1.
  std::string kernels;
  // Whether genai_config.json is for the CPU operator library, rather than for AMD's runtime.
  bool is_for_reference = false;
  int npu_layers = 0;
  // The fingerprint of the library's keys. Empty if the build had no library.
  std::string txn_library;
  std::vector<TxnGroup> txn_groups;
};

}  // namespace npuc::ryzenai
