#include "manifests/manifest.h"

#include "support/json.h"
#include "weights/checksum.h"

namespace npuc {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrittenFile, path, size, checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest::Options, model_name, runtime, max_seq_len, attributes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest::FusedNode, name, op_type, layer, pass, source_nodes,
                                   source_inputs, source_input_slots, source_outputs,
                                   source_output_slots)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest::Blob, name, node, file, offset, size, layout, k, n,
                                   kernel_k, kernel_n, group, block_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest::Partition, device, nodes, inputs, outputs,
                                   weight_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest::TxnGroup, label, keys)

namespace {

constexpr int kFormatVersion = 1;
// Stands in the text while its checksum is taken.
constexpr std::string_view kBlankChecksum = "xxh3:00000000000000000000000000000000";

}  // namespace

std::string ToJson(const Manifest& manifest) {
  std::string text = DumpJson({
      {"format_version", kFormatVersion},
      {"checksum", kBlankChecksum},
      {"target", manifest.target},
      {"strategy", manifest.strategy},
      {"options", manifest.options},
      {"files", manifest.files},
      {"nodes", manifest.nodes},
      {"blobs", manifest.blobs},
      {"partitions", manifest.partitions},
      {"txn", {{"library", nullptr}, {"groups", manifest.txn_groups}}},
  });
  return text.replace(text.find(kBlankChecksum), kBlankChecksum.size(), Checksum(AsBytes(text)));
}

bool IsBundle(const fs::path& folder) {
  const StatusOr<std::string> text = ReadFile(folder / kManifestFile, kLargestJsonFile);
  const StatusOr<Json> json = text.ok() ? ParseJsonObject(*text) : text.status();
  return json.ok() && json->contains("format_version") && json->contains("checksum") &&
         json->contains("target") && json->contains("files");
}

}  // namespace npuc
