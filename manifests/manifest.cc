#include "manifests/manifest.h"

#include "support/json.h"
#include "weights/checksum.h"

namespace npuc {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrittenFile, path, size, checksum)
// Earlier releases wrote fewer of these.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest::Options, model_name, runtime, max_seq_len,
                                                attributes, npu_layers, cpu_nodes, prepared_by,
                                                data_extension, positions, quantize, requantize,
                                                block_size, palette_bits, palette_group, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest::FusedNode, name, op_type, layer, pass,
                                                source_nodes, source_inputs, source_input_slots,
                                                source_outputs, source_output_slots, bias_outside)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest::Blob, name, node, file, offset, size,
                                                layout, k, n, kernel_k, kernel_n, group, block_size,
                                                matrices, second_k, second_n)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest::Partition, device, nodes, inputs, outputs,
                                   weight_bytes, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest::TxnGroup, label, keys, core, unchecked)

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
      {"txn",
       {{"library", manifest.txn_library.empty() ? Json() : Json(manifest.txn_library)},
        {"groups", manifest.txn_groups}}},
  });
  return text.replace(text.find(kBlankChecksum), kBlankChecksum.size(), Checksum(AsBytes(text)));
}

StatusOr<Manifest> ParseManifest(std::string_view text) {
  NPUC_ASSIGN(const Json json, ParseJsonObject(text));
  try {
    if (const Json& version = json.at("format_version"); version != kFormatVersion) {
      return BadInput("it has format version ", version.dump(), ", but this npuc knows only ",
                      kFormatVersion, "; use a later release");
    }
    Manifest manifest;
    json.at("target").get_to(manifest.target);
    json.at("strategy").get_to(manifest.strategy);
    json.at("options").get_to(manifest.options);
    json.at("files").get_to(manifest.files);
    json.at("nodes").get_to(manifest.nodes);
    json.at("blobs").get_to(manifest.blobs);
    json.at("partitions").get_to(manifest.partitions);
    json.at("txn").at("groups").get_to(manifest.txn_groups);
    if (const Json& library = json.at("txn").at("library"); !library.is_null()) {
      library.get_to(manifest.txn_library);
    }
    return manifest;
  } catch (const Json::exception& error) {
    return BadInput("it is no manifest of npuc's: ", error.what());
  }
}

StatusOr<Manifest> LoadManifest(const fs::path& bundle) {
  const fs::path file = bundle / kManifestFile;
  NPUC_ASSIGN(const std::string text, ReadFile(file, kLargestJsonFile));
  return Within(ParseManifest(text), file.string());
}

bool IsIntactManifest(std::string text) {
  const size_t position = text.find(kBlankChecksum.substr(0, kBlankChecksum.find('0')));
  if (position == std::string::npos) return false;
  const std::string stated = text.substr(position, kBlankChecksum.size());
  return Checksum(AsBytes(text.replace(position, stated.size(), kBlankChecksum))) == stated;
}

bool IsBundle(const fs::path& folder) {
  const StatusOr<std::string> text = ReadFile(folder / kManifestFile, kLargestJsonFile);
  const StatusOr<Json> json = text.ok() ? ParseJsonObject(*text) : text.status();
  return json.ok() && json->contains("format_version") && json->contains("checksum") &&
         json->contains("target") && json->contains("files");
}

}  // namespace npuc
