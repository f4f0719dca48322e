#include "api/validate.h"

#include "api/device_trial.h"
#include "api/documents.h"
#include "api/opening.h"
#include "manifests/migration.h"
#include "support/json.h"
#include "support/paths.h"
#include "support/staged_folder.h"
#include "targets/registry.h"
#include "validate/check_chat.h"
#include "validate/check_files.h"
#include "validate/check_prompts.h"
#include "validate/origin.h"
#include "validate/reports/expectations.h"
#include "validate/reports/recording.h"
#include "validate/reports/summaries.h"
#include "validate/runs/loss_attribution.h"

namespace npuc {
namespace {

// A bundle that could be read back.
struct Opened {
  Manifest manifest;
  std::unique_ptr<Artifact> artifact;
};

Status CompareDecoder(const ValidateOptions& options, const Source& source, const Opened& opened,
                      Validation& validation) {
  ABSL_RETURN_IF_ERROR(Compare(*AsDecoder(*opened.artifact).StartComparison(), opened.manifest,
                               source, options.compare, validation));
  if (const std::optional<SevereLoss>& loss = validation.severe_loss)
    validation.checks.push_back(
        {"loss", "the rounding ruins the model", {{Advice(*loss, opened.manifest), loss->node}}});
  return CheckChat(options.bundle, opened.manifest, source.chat, validation);
}

// The checks of a bundle that is well formed.
Status RunBundle(ValidateOptions options, const Source* source, const Opened& opened,
                 Validation& validation) {
  const auto& [manifest, artifact] = opened;
  const EncoderArtifact* encoder = manifest.encoder ? &AsEncoder(*artifact) : nullptr;
  if (encoder && options.device == RunsOn::kCpu && encoder->AsksForSimulator(options.values))
    options.device = RunsOn::kSimulator;
  // A missing device is reported before the comparison takes its time.
  Devices devices;
  std::optional<DeviceChoice> choice;
  if (options.device != RunsOn::kCpu) {
    ABSL_ASSIGN_OR_RETURN(devices, FindDevices());
    ABSL_ASSIGN_OR_RETURN(
        choice, ChooseDevice(devices, options.device, manifest, *artifact, options.values));
  }
  if (source) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> notes,
                          CompareOrigins(manifest, *source, options.compare.threads));
    validation.notes.insert(validation.notes.end(), notes.begin(), notes.end());
    ABSL_RETURN_IF_ERROR(encoder ? CompareEncoder(encoder->StartComparison(), options.bundle,
                                                  manifest, *source, options.compare, validation)
                                 : CompareDecoder(options, *source, opened, validation));
  }
  if (encoder)
    return choice ? TryOnDevice(*choice, devices.hardware, *encoder, options, validation)
                  : OkStatus();
  ABSL_RETURN_IF_ERROR(CheckPrompts(options.bundle, manifest, validation));
  if (!choice) return AsDecoder(*artifact).Simulate(options.values, options.compare, validation);
  return TryOnDevice(*choice, devices.hardware, manifest, AsDecoder(*artifact), options,
                     validation);
}

Status RunChecks(const ValidateOptions& options, const Source* source, Opened& opened,
                 Validation& validation) {
  const fs::path path = options.bundle / kManifestFile;
  ABSL_ASSIGN_OR_RETURN(
      const std::string text,
      Within(ReadFile(path, kLargestJsonFile), PathText(options.bundle), " is not a bundle"));
  const bool is_intact = IsIntactManifest(text);
  StatusOr<Manifest> manifest = Within(ParseManifest(text), PathText(path));
  if (!manifest.ok()) {
    return is_intact ? manifest.status() : validation.RecordUnfinished("files", manifest.status());
  }
  const StatusOr<const Target*> target = FindTarget(manifest->target);
  if (!target.ok())
    return is_intact ? target.status() : validation.RecordUnfinished("files", target.status());
  const TargetInfo& info = (*target)->info();
  const Backend& backend = (*target)->BackendFor(manifest->encoder);
  ABSL_ASSIGN_OR_RETURN(validation.checks.emplace_back(),
                        CheckFiles(options.bundle, *manifest, is_intact,
                                   backend.RequiredFiles(*manifest), options.compare.threads));
  StatusOr<std::unique_ptr<Artifact>> artifact = backend.Open(options.bundle, *manifest);
  if (!artifact.ok())
    return validation.RecordUnfinished(
        std::string(manifest->encoder ? "graph" : info.opening_check), artifact.status());
  opened = {*std::move(manifest), *std::move(artifact)};
  if (source && opened.manifest.npuc_version.empty())
    opened.manifest.options.changes.has_own_passes =
        HadOwnPasses(LoadReport(options.bundle).value_or(Report()));

  ABSL_ASSIGN_OR_RETURN(const bool can_run,
                        opened.artifact->CheckStructure(options.values, validation));
  WarnOfForeignOptions(options.values, **target, validation.notes);
  if (!can_run) {
    if (source || options.device != RunsOn::kCpu)
      validation.notes.emplace_back("the bundle was not run, since it is not well formed");
    return OkStatus();
  }
  return RunBundle(options, source, opened, validation);
}

StatusOr<std::optional<Expectations>> LoadExpectations(const ValidateOptions& options) {
  std::error_code ignored;
  if (options.expect.empty() || (options.update && !fs::exists(options.expect, ignored)))
    return std::nullopt;
  // An update loads the file too, so that it neither replaces a foreign file nor drops bounds.
  ABSL_ASSIGN_OR_RETURN(Expectations expectations, Expectations::Load(options.expect));
  if (const auto key = expectations.FindBoundOn(Expectations::Subject::kText)) {
    return BadInput(PathText(options.expect), " has ", *key,
                    ", which only npuc eval measures; give each command a file of its own");
  }
  if (expectations.FindBoundOn(Expectations::Subject::kValidation) && options.against.empty()) {
    return BadInput(PathText(options.expect),
                    " has bounds on errors, which only --against INPUT can measure");
  }
  return expectations;
}

Status Expect(const ValidateOptions& options, const Manifest& manifest,
              const std::optional<Expectations>& expectations, Validation& validation) {
  const StatusOr<Report> report = LoadReport(options.bundle);
  if (!report.ok()) return validation.RecordUnfinished("expect", report.status());
  if (!options.update) {
    validation.checks.push_back(expectations->Check(*report, BundleBytes(manifest), validation));
    return OkStatus();
  }
  const bool is_good = !validation.first_failure();
  validation.notes.push_back(
      StrCat(PathText(options.expect), is_good ? " now holds what this build achieves"
                                               : " was not updated, since a check failed"));
  return is_good ? WriteFileAtomically(
                       options.expect,
                       Expectations::MetBy(*report, BundleBytes(manifest), validation).ToJson())
                 : OkStatus();
}

Status Record(const ValidateOptions& options, const Opened& opened, Validation& validation) {
  const std::string name = PathText(options.record);
  if (validation.first_failure()) {
    validation.notes.push_back(name + " was not written, since a check failed");
    return OkStatus();
  }
  if (opened.manifest.encoder)
    return BadInput("--record is for chat models; on the device, use npuc validate --device npu");
  if (!validation.replay)
    return BadInput("--record needs a model that goes from input_ids to logits");
  ABSL_ASSIGN_OR_RETURN(const Json own_keys, AsDecoder(*opened.artifact).RecordingKeys());
  ABSL_ASSIGN_OR_RETURN(const std::string recording,
                        MakeRecording(opened.manifest, validation, own_keys));
  validation.notes.push_back(
      StrCat(name, " holds this run; on the device, device_check.py replays it"));
  return WriteFileAtomically(options.record, recording);
}

Status CheckDocuments(const ValidateOptions& options) {
  std::map<fs::path, std::string_view> flag_of;
  for (const auto& [flag, path] : {std::pair{"--junit", options.junit},
                                   {"--markdown", options.markdown},
                                   {"--record", options.record}}) {
    if (path.empty()) continue;
    if (const auto [other, is_new] = flag_of.emplace(path, flag); !is_new)
      return BadInput(other->second, " and ", flag, " name the same file");
    ABSL_RETURN_IF_ERROR(
        CheckDocumentPath(flag, path, {options.bundle, options.against, options.expect}));
  }
  return OkStatus();
}

}  // namespace

StatusOr<Validation> Validate(const ValidateOptions& options) {
  ABSL_RETURN_IF_ERROR(CheckDocuments(options));
  ABSL_ASSIGN_OR_RETURN(const std::optional<Expectations> expectations, LoadExpectations(options));
  std::optional<Source> source;
  if (!options.against.empty()) {
    ABSL_ASSIGN_OR_RETURN(source, OpenModelOf(options.bundle, options.against, options.adapter));
  }
  ABSL_RETURN_IF_ERROR(CheckOptionValues(options.values, Option::kValidate));
  Opened opened;
  Validation validation;
  ABSL_RETURN_IF_ERROR(RunChecks(options, source ? &*source : nullptr, opened, validation));
  if (!options.expect.empty())
    ABSL_RETURN_IF_ERROR(Expect(options, opened.manifest, expectations, validation));
  if (!options.record.empty()) ABSL_RETURN_IF_ERROR(Record(options, opened, validation));
  const std::string title = TitleOf(options.bundle);
  if (!options.junit.empty())
    ABSL_RETURN_IF_ERROR(WriteFileAtomically(options.junit, ToJunit(validation, title)));
  if (!options.markdown.empty())
    ABSL_RETURN_IF_ERROR(WriteFileAtomically(options.markdown, ToMarkdown(validation, title)));
  return validation;
}

}  // namespace npuc
