#include "api/model_card.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "passes/utils/matrices.h"
#include "support/markup.h"
#include "support/regex.h"
#include "targets/files.h"

namespace npuc {
namespace {

// The adapter's files would otherwise take the places of the model's.
constexpr std::string_view kAdapterPrefix = "ADAPTER_";

// Never a folder's name, which would make the bundle's bytes depend on where the source lies.
std::string NameOf(const Source& source, const Manifest& manifest) {
  const std::string& chosen = manifest.options.model_name;
  if (chosen != BuildOptions().model_name) return chosen;
  if (!source.attribution.name.empty()) return source.attribution.name;
  const Json config = source.chat.files.Object("config.json").value_or(Json::object());
  const Json* type = FindMember(config, {"model_type"});
  return type && type->is_string() ? type->get<std::string>() : chosen;
}

// A JSON value is a YAML value, whatever its text holds. A name needs no quotes, unless YAML takes
// it for a keyword.
std::string YamlValue(const Json& value) {
  static const Regex plain =
      *Regex::Compile(R"((?i)^(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][\w./-]*\z)");
  if (value.is_string() && plain.IsFoundIn(value.get<std::string>()).value_or(false)) return value;
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string FrontMatter(const Source& source, const TargetInfo& target, const Report& report) {
  const Attribution& model = source.attribution;
  std::vector<std::string> bases = model.base_models;
  if (source.adapter_provenance) bases.push_back(source.adapter_provenance->repository);
  const bool is_rounded_copy =
      source.provenance && source.adapter_file.empty() && !report.quantized.empty();
  const std::pair<const char*, Json> keys[] = {
      {"license", model.license},
      {"license_name", model.license_name},
      {"license_link", model.license_link},
      {"language", model.languages},
      {"base_model", bases.size() == 1 ? Json(bases[0]) : Json(bases)},
      {"base_model_relation", is_rounded_copy ? "quantized" : ""},
      {"pipeline_tag", !report.encoder         ? "text-generation"
                       : report.encoder->ranks ? "text-ranking"
                                               : "sentence-similarity"},
      {"tags", Json::array({"npuc", target.name})}};
  std::string text = "---\n";
  for (const auto& [key, value] : keys) {
    if (value.empty() || (value.is_string() && value.get<std::string>().empty())) continue;
    absl::StrAppend(&text, key, ": ", YamlValue(value), "\n");
  }
  return text + "---\n";
}

std::string TermsOf(const Attribution& attribution, std::string_view prefix) {
  std::vector<std::string> parts;
  const std::string& name =
      attribution.license_name.empty() ? attribution.license : attribution.license_name;
  if (!name.empty()) parts.push_back(name);
  if (!attribution.license_link.empty()) parts.push_back(attribution.license_link);
  for (const auto& [file, bytes] : attribution.files.all())
    parts.push_back(StrCat("see ", prefix, file));
  return parts.empty() ? "None is stated with the source" : absl::StrJoin(parts, "; ");
}

std::string BaseOf(const Source& source) {
  if (const auto& from = source.provenance)
    return StrCat(from->repository, from->path.empty() ? "" : "/", from->path, " at ",
                  from->commit);
  const std::vector<std::string>& named = source.attribution.base_models;
  return named.empty() ? "A local model"
                       : "A local model, derived from " + absl::StrJoin(named, ", ");
}

std::string WeightsOf(std::string_view stored_formats, const Build& build) {
  if (build.report.quantized.empty()) return StrCat("As the source has them: ", stored_formats);
  return StrCat("Rounded from ", stored_formats, ": ", DescribeRounding(build.report),
                build.manifest.options.calibration ? "; calibrated" : "");
}

std::string ModelCard(const Source& source, std::string_view stored_formats,
                      const TargetInfo& target, const Build& build) {
  std::string text =
      StrCat(FrontMatter(source, target, build.report), "\n# ",
             MarkdownText(NameOf(source, build.manifest)), " for ", target.laptops,
             "\n\nCompiled by npuc ", build.manifest.npuc_version, ".\n\n| | |\n|---|---|\n");
  const auto add_row = [&](std::string_view key, std::string_view value) {
    absl::StrAppend(&text, "| ", key, " | ", MarkdownText(value), " |\n");
  };
  add_row("Base model", BaseOf(source));
  add_row("Licence", TermsOf(source.attribution, ""));
  if (!source.adapter_file.empty()) {
    add_row("Merged LoRA adapter",
            source.adapter_provenance ? source.adapter_provenance->repository : "A local one");
    add_row("Adapter's licence", TermsOf(source.adapter_attribution, kAdapterPrefix));
  }
  add_row("Target", StrCat(target.name, ", for ", target.laptops));
  const std::optional<EncoderSetup>& encoder = build.report.encoder;
  add_row("Runtime", encoder ? target.encoder_runtime : target.runtime);
  if (encoder) add_row("Head", absl::StrJoin(encoder->steps, ", "));
  add_row("Weights", WeightsOf(stored_formats, build));
  add_row("Longest sequence", StrCat(build.report.max_seq_len, " tokens"));
  return StrCat(text, "\n`npuc validate .` checks this folder, and `npuc ",
                encoder ? encoder->command() : "run", " .` ", encoder ? "runs it" : "has it answer",
                " on a CPU.\n");
}

// Foundry Local takes letters, digits and ".-_", and reads a provider from words such as "qnn-npu".
std::string FoundryName(std::string name, const TargetInfo& target) {
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '.'; }, '-');
  absl::StrReplaceAll({{"-npu", "_npu"}, {"-gpu", "_gpu"}}, &name);
  return StrCat(absl::ascii_isalnum(name[0]) ? "" : "model", name, "-",
                target.foundry_variant.empty() ? target.name : target.foundry_variant, ":1");
}

}  // namespace

std::string StoredFormatsOf(const Source& source) {
  std::set<std::string> formats;
  for (const Node* node : source.model().graph->nodes()) {
    if (const std::optional<ConstantMatrix> matrix = MatrixOf(*node))
      formats.insert(matrix->format);
  }
  return formats.empty() ? "floats" : absl::StrJoin(formats, " and ");
}

void AddModelCard(const Source& source, std::string_view stored_formats, const TargetInfo& target,
                  Build& build) {
  FileSet files = source.attribution.files;
  for (const auto& [name, bytes] : source.adapter_attribution.files.all())
    files.Put(StrCat(kAdapterPrefix, name), bytes);
  files.Put(std::string(kModelCardFile), ModelCard(source, stored_formats, target, build));
  if (std::ranges::count(build.files, kGenaiConfigFile, &FileLayout::path) > 0) {
    files.Put("inference_model.json",
              DumpJson({{"Name", FoundryName(NameOf(source, build.manifest), target)},
                        {"PromptTemplate", nullptr}}));
  }
  AddChatFiles(files, build);
}

}  // namespace npuc
