#include "manifests/manifest.h"

#include <absl/strings/escaping.h>

#include "manifests/migration.h"
#include "support/json.h"
#include "support/paths.h"
#include "weights/checksum.h"

namespace npuc {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrittenFile, path, size, checksum)
NLOHMANN_JSON_SERIALIZE_ENUM(ExpertForm, {{ExpertForm::kAsGiven, "as given"},
                                          {ExpertForm::kChannelWise, "channel-wise"},
                                          {ExpertForm::kQuickGelu, "quick gelu"},
                                          {ExpertForm::kScanned, "scanned"}})

// Earlier releases wrote fewer of these.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SourceChanges, skipped, rounds_matrices,
                                                rounds_embedding, folds_attention_scale, pins_rope,
                                                has_own_passes, residual_shift, experts,
                                                has_lpbq_scales)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest::Options, model_name, max_seq_len,
                                                attributes, data_extension, positions, rotary_rows,
                                                rope_switch, completes_chat, channel_wise, changes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest::FusedNode, name, op_type, layer, pass,
                                                source_nodes, source_inputs, source_input_slots,
                                                source_outputs, source_output_slots, bias_outside)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest::Blob, name, node, file, offset, size,
                                                layout, k, n, kernel_k, kernel_n, group, block_size,
                                                matrices, second_k, second_n)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest::Partition, device, nodes, inputs, outputs,
                                   weight_bytes, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CalibrationRecord::Matrix, checksum, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CalibrationRecord, is_quick, sampled_tokens,
                                                own_tokens, text_tokens, text_checksum, matrices)

namespace {

constexpr int kFormatVersion = 1;
// Stands in the text while its checksum is taken.
constexpr std::string_view kBlankChecksum = "xxh3:00000000000000000000000000000000";

// Takes the member out of `object`, so that only the target's own keys are left in the end.
template <typename T>
void Take(Json& object, const char* key, T& value) {
  object.at(key).get_to(value);
  object.erase(key);
}

// A large model has a million channel scales, so they are written as Base64.
Json Encode(const CalibrationRecord& record) {
  Json json = record;
  Json& encoded = json["channel_scales"] = Json::object();
  for (const auto& [tensor, scales] : record.channel_scales)
    encoded[tensor] = absl::Base64Escape(std::string(scales.begin(), scales.end()));
  return json;
}

// Damaged text gives no scales, which validation then finds too few.
CalibrationRecord DecodeCalibration(const Json& json) {
  CalibrationRecord record = json;
  for (const auto& [tensor, encoded] : json.at("channel_scales").items()) {
    std::string bytes;
    absl::Base64Unescape(encoded.get<std::string>(), &bytes);
    record.channel_scales[tensor].assign(bytes.begin(), bytes.end());
  }
  return record;
}

// The keys that every target has.
Json CommonKeysOf(const Manifest::Options& options) {
  Json json = options;
  options.quantization.WriteTo(json);
  return json;
}

Manifest Decode(Json json) {
  Manifest manifest;
  Json& of_target = manifest.options.of_target;
  Take(json, "target", manifest.target);
  if (json.contains("npuc_version")) Take(json, "npuc_version", manifest.npuc_version);
  if (json.contains("strategy")) Take(json, "strategy", manifest.strategy);
  json.at("options").get_to(manifest.options);
  Take(json, "options", of_target);
  manifest.options.quantization.ReadFrom(of_target);
  if (of_target.contains("calibration")) {
    manifest.options.calibration = DecodeCalibration(of_target["calibration"]);
    of_target.erase("calibration");
  }
  const Json common = CommonKeysOf(manifest.options);
  for (const auto& member : common.items()) of_target.erase(member.key());
  Take(json, "files", manifest.files);
  Take(json, "nodes", manifest.nodes);
  Take(json, "blobs", manifest.blobs);
  Take(json, "partitions", manifest.partitions);
  if (json.contains("encoder")) manifest.encoder = EncoderSetupOf(json["encoder"]);
  json.erase("encoder");
  json.erase("format_version");
  json.erase("checksum");
  manifest.sections = std::move(json);
  return manifest;
}

}  // namespace

const CalibrationRecord::Matrix* Manifest::Options::CalibrationOf(const std::string& name) const {
  if (!calibration) return nullptr;
  const auto found = calibration->matrices.find(name);
  return found == calibration->matrices.end() ? nullptr : &found->second;
}

bool Manifest::Lists(std::string_view path) const {
  return std::ranges::count(files, path, &WrittenFile::path) > 0;
}

Status ReadManifestKeys(absl::FunctionRef<void()> read) {
  try {
    read();
    return OkStatus();
  } catch (const Json::exception& error) {
    return BadInput("it is no manifest of npuc's: ", error.what());
  }
}

Json ToJson(const Manifest::Options& options) {
  constexpr std::string_view kAlways[] = {"model_name", "max_seq_len", "positions",  "rotary_rows",
                                          "changes",    "quantize",    "block_size", "requantize"};
  Json json = CommonKeysOf(options);
  const Json defaults = CommonKeysOf({});
  for (const auto& [key, value] : defaults.items()) {
    if (json[key] == value && std::ranges::count(kAlways, key) == 0) json.erase(key);
  }
  if (options.calibration) json["calibration"] = Encode(*options.calibration);
  json.update(options.of_target);
  return json;
}

uint64_t BundleBytes(const Manifest& manifest) {
  uint64_t bytes = ToJson(manifest).size();
  for (const WrittenFile& file : manifest.files) bytes += file.size;
  return bytes;
}

std::string ToJson(const Manifest& manifest) {
  Json json = {{"format_version", kFormatVersion}, {"checksum", kBlankChecksum}};
  if (!manifest.npuc_version.empty()) json["npuc_version"] = manifest.npuc_version;
  json["target"] = manifest.target;
  if (!manifest.strategy.empty()) json["strategy"] = manifest.strategy;
  json["options"] = ToJson(manifest.options);
  if (manifest.encoder) json["encoder"] = ToJson(*manifest.encoder);
  json["files"] = manifest.files;
  json["nodes"] = manifest.nodes;
  json["blobs"] = manifest.blobs;
  json["partitions"] = manifest.partitions;
  json.update(manifest.sections);
  std::string text = DumpJson(json);
  return text.replace(text.find(kBlankChecksum), kBlankChecksum.size(), Checksum(AsBytes(text)));
}

StatusOr<Manifest> ParseManifest(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(Json json, ParseJsonObject(text));
  Json version;
  ABSL_RETURN_IF_ERROR(ReadManifestKeys([&] { version = json.at("format_version"); }));
  if (version != kFormatVersion) {
    return BadInput("it has format version ", version.dump(), ", but this npuc knows only ",
                    kFormatVersion, "; use a later release");
  }
  Manifest manifest;
  ABSL_RETURN_IF_ERROR(ReadManifestKeys([&] { manifest = Decode(Migrated(std::move(json))); }));
  return manifest;
}

StatusOr<Manifest> LoadManifest(const fs::path& bundle) {
  const fs::path file = bundle / kManifestFile;
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kLargestJsonFile));
  return Within(ParseManifest(text), PathText(file));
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
