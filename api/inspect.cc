#include "api/inspect.h"

#include <absl/strings/str_replace.h>

#include "support/json.h"
#include "support/markup.h"
#include "targets/driver.h"
#include "targets/registry.h"

namespace npuc {
namespace {

void Count(const Inventory::Item& item, Inspection::Totals& totals) {
  ++totals.tensors;
  totals.parameters += item.parameters;
  totals.bytes += item.tensor.data.byte_size();
}

Json Encode(const Inspection::Totals& totals) {
  return {{"tensors", totals.tensors},
          {"parameters", totals.parameters},
          {"bytes", totals.bytes},
          {"bits_per_weight", totals.bits_per_weight()}};
}

Json EncodeArchitecture(const Inventory& inventory) {
  Json json = {{"name", inventory.architecture}};
  if (const auto& sizes = inventory.sizes) {
    json.update({{"layers", sizes->layers},
                 {"hidden", sizes->hidden},
                 {"intermediate", sizes->intermediate},
                 {"heads", sizes->heads},
                 {"kv_heads", sizes->kv_heads},
                 {"head_size", sizes->head_size},
                 {"vocabulary", sizes->vocabulary},
                 {"context", sizes->context}});
  }
  return json;
}

StatusOr<Inspection> OfBundle(const fs::path& folder) {
  ABSL_ASSIGN_OR_RETURN(const Manifest manifest, LoadManifest(folder));
  ABSL_ASSIGN_OR_RETURN(Report report, LoadReport(folder));
  ABSL_ASSIGN_OR_RETURN(const auto artifact, OpenArtifact(folder, manifest));
  Inventory inventory = artifact->Describe(report);
  Json metadata = ToJson(manifest.options);
  if (!manifest.npuc_version.empty()) metadata["npuc_version"] = manifest.npuc_version;
  if (const Json* source = FindMember(manifest.sections, {kSourceKey});
      source && source->is_object())
    metadata.update(*source);
  if (const Json* adapter = FindMember(manifest.sections, {kAdapterKey}))
    metadata[kAdapterKey] = *adapter;
  inventory.metadata = Keys(std::move(metadata), "");
  return Inspection{
      .kind = "bundle", .inventory = std::move(inventory), .report = std::move(report)};
}

StatusOr<Inspection> OfInput(const InspectOptions& options) {
  ABSL_ASSIGN_OR_RETURN(const Input input, Input::Find(options.path));
  ABSL_ASSIGN_OR_RETURN(Inventory inventory, Inventory::Of(input));
  constexpr const char* kKinds[] = {"export", "checkpoint", "gguf"};
  Inspection inspection{kKinds[static_cast<int>(input.kind)], std::move(inventory)};
  StatusOr<CompileResult> result =
      Compile({.input = options.path, .build = options.build, .dry_run = true});
  if (!result.ok() && !absl::IsInvalidArgument(result.status())) return result.status();
  inspection.problem = (result.ok() ? result->verdict : result.status()).message();
  if (result.ok()) {
    inspection.report = std::move(result->report);
    inspection.pass_seconds = std::move(result->pass_seconds);
  }
  return inspection;
}

}  // namespace

StatusOr<Inspection> Inspect(const InspectOptions& options) {
  // A faulty option is the user's error, and no problem of the model's.
  ABSL_ASSIGN_OR_RETURN(const Target* target, FindTarget(options.build.target));
  ABSL_RETURN_IF_ERROR(CheckOptionValues(options.build.values, Option::kInspect, target));
  ABSL_RETURN_IF_ERROR(CheckBuildOptions(*target, options.build));
  ABSL_ASSIGN_OR_RETURN(Inspection inspection,
                        IsBundle(options.path) ? OfBundle(options.path) : OfInput(options));
  const bool is_encoder = inspection.report && inspection.report->encoder;
  if (inspection.report && (is_encoder || !inspection.inventory.sizes))
    inspection.inventory.sizes = inspection.report->architecture;
  for (const Inventory::Item& item : inspection.inventory.items) {
    Count(item, inspection.totals);
    Count(item, inspection.by_type[item.tensor.type]);
  }
  if (const auto& sizes = inspection.inventory.sizes; sizes && !is_encoder) {
    inspection.cache_tokens = options.build.max_seq_len.value_or(
        inspection.kind == "bundle" ? inspection.report->max_seq_len
                                    : std::min(sizes->context, kLongestByDefault));
    inspection.cache_bytes = 4 * static_cast<double>(sizes->layers * sizes->kv_heads) *
                             static_cast<double>(sizes->head_size * inspection.cache_tokens);
    if (const auto& report = inspection.report; inspection.kind == "bundle" &&
                                                report->memory.kv_cache_bytes > 0 &&
                                                report->max_seq_len > 0) {
      const auto fixed = static_cast<double>(report->memory.fixed_state_bytes);
      inspection.cache_bytes =
          fixed + (static_cast<double>(report->memory.kv_cache_bytes) - fixed) /
                      static_cast<double>(report->max_seq_len) *
                      static_cast<double>(inspection.cache_tokens);
    }
  }
  return inspection;
}

std::string ToJson(const Inspection& inspection) {
  Json json = {{"format_version", 1},
               {"kind", inspection.kind},
               {"architecture", EncodeArchitecture(inspection.inventory)},
               {"weights", Encode(inspection.totals)}};
  Json& by_type = json["weights"]["by_type"] = Json::object();
  for (const auto& [type, totals] : inspection.by_type) by_type[type] = Encode(totals);
  json["kv_cache"] =
      inspection.cache_tokens == 0
          ? Json()
          : Json{{"tokens", inspection.cache_tokens},
                 {"bytes", static_cast<uint64_t>(std::min(inspection.cache_bytes, 0x1p63))}};
  json["metadata"] = inspection.inventory.metadata.json();
  Json& tensors = json["tensors"] = Json::array();
  for (const auto& [tensor, parameters] : inspection.inventory.items) {
    tensors.push_back({{"name", tensor.name},
                       {"type", tensor.type},
                       {"shape", tensor.dims},
                       {"bytes", tensor.data.byte_size()}});
  }
  json["problem"] = inspection.problem.empty() ? Json() : Json(inspection.problem);
  Json& report = json["report"] =
      inspection.report ? Json::parse(ToJson(*inspection.report)) : Json();
  for (size_t i = 0; i < inspection.pass_seconds.size(); ++i)
    report["passes"][i]["seconds"] = inspection.pass_seconds[i];
  return DumpJson(json);
}

std::string ToHtml(const Inspection& inspection, std::string_view title) {
  constexpr std::string_view kPage =
#include "api/page.inc"
      ;
  return absl::StrReplaceAll(
      kPage, {{"{{title}}", XmlText(title)}, {"{{data}}", ScriptJson(ToJson(inspection))}});
}

}  // namespace npuc
