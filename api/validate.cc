#include "api/validate.h"

#include "runtime/validate/coreml/compare.h"
#include "runtime/validate/expectations.h"
#include "runtime/validate/recording.h"
#include "runtime/validate/static_checks.h"
#include "support/json.h"
#include "support/staged_folder.h"

namespace npuc {
namespace {

Status CheckPackages(const ValidateOptions& options, const Manifest& manifest, const Source* source,
                     Validation& validation) {
  const StatusOr<coreml::Packages> packages = coreml::Packages::Load(options.bundle, manifest);
  if (!packages.ok()) return validation.RecordUnfinished("program", packages.status());
  validation.checks.push_back(packages->Summary());
  return source
             ? coreml::CompareWithSource(*packages, manifest, *source, options.compare, validation)
             : OkStatus();
}

Status RunChecks(const ValidateOptions& options, const Source* source, const TxnLibrary* library,
                 Validation& validation) {
  const fs::path path = options.bundle / kManifestFile;
  NPUC_ASSIGN(const std::string text, Within(ReadFile(path, kLargestJsonFile),
                                             options.bundle.string(), " is not a bundle"));
  const bool is_intact = IsIntactManifest(text);
  StatusOr<Manifest> manifest = Within(ParseManifest(text), path.string());
  if (!manifest.ok()) {
    return is_intact ? manifest.status() : validation.RecordUnfinished("files", manifest.status());
  }
  NPUC_ASSIGN(validation.checks.emplace_back(),
              CheckFiles(options.bundle, *manifest, is_intact, options.compare.threads));

  if (manifest->target == kCoreMlTarget) {
    if (!options.record.empty())
      return BadInput("--record is for bundles that onnxruntime-genai runs, not for Core ML");
    return CheckPackages(options, *manifest, source, validation);
  }
  const StatusOr<Bundle> bundle = Bundle::Load(options.bundle, *std::move(manifest));
  if (!bundle.ok()) return validation.RecordUnfinished("contract", bundle.status());
  if (bundle->manifest.target == kOnnxTarget) {
    return source ? CompareWithSource(*bundle, *source, options.compare, validation) : OkStatus();
  }
  bool can_run = true;
  for (const auto check : kStructureChecks) {
    can_run &= validation.checks.emplace_back(check(*bundle)).failures.empty();
  }
  if (can_run) validation.checks.push_back(CheckKernels(*bundle));
  if (can_run && library) validation.checks.push_back(CheckLibraryFit(*bundle, *library));
  if (!source) return OkStatus();
  if (can_run) return CompareWithSource(*bundle, *source, options.compare, validation);
  validation.notes.emplace_back("the bundle was not run, since it is not well formed");
  return OkStatus();
}

StatusOr<std::optional<Expectations>> LoadExpectations(const ValidateOptions& options) {
  std::error_code ignored;
  if (options.expect.empty() || (options.update && !fs::exists(options.expect, ignored)))
    return std::nullopt;
  // Also before an update, which must not replace some other file, or drop bounds.
  NPUC_ASSIGN(Expectations expectations, Expectations::Load(options.expect));
  if (expectations.needs_source() && options.against.empty()) {
    return BadInput(options.expect.string(),
                    " has bounds on errors, which only --against INPUT can measure");
  }
  return expectations;
}

Status Expect(const ValidateOptions& options, const std::optional<Expectations>& expectations,
              Validation& validation) {
  const StatusOr<Report> report = LoadReport(options.bundle);
  if (!report.ok()) return validation.RecordUnfinished("expect", report.status());
  if (!options.update) {
    validation.checks.push_back(expectations->Check(*report, validation));
    return OkStatus();
  }
  const bool is_good = !validation.first_failure();
  validation.notes.push_back(
      StrCat(options.expect.string(), is_good ? " now holds what this build achieves"
                                              : " was not updated, since a check failed"));
  return is_good ? ReplaceFile(options.expect, Expectations::MetBy(*report, validation).ToJson())
                 : OkStatus();
}

Status Record(const ValidateOptions& options, Validation& validation) {
  const std::string name = options.record.string();
  if (validation.first_failure()) {
    validation.notes.push_back(name + " was not written, since a check failed");
    return OkStatus();
  }
  if (!validation.replay)
    return BadInput("--record needs a model that goes from input_ids to logits");
  NPUC_ASSIGN(const Manifest manifest, LoadManifest(options.bundle));
  NPUC_ASSIGN(const std::string recording, MakeRecording(manifest, validation));
  validation.notes.push_back(
      StrCat(name, " holds this run; on the device, device_check.py replays it"));
  return ReplaceFile(options.record, recording);
}

}  // namespace

StatusOr<Validation> Validate(const ValidateOptions& options) {
  if (options.compare.max_error && !(*options.compare.max_error > 0)) {
    return BadInput("--max-error must be a positive number");
  }
  NPUC_ASSIGN(const std::optional<Expectations> expectations, LoadExpectations(options));
  std::optional<Source> source;
  if (!options.against.empty()) {
    NPUC_ASSIGN(source, OpenSource(options.against));
  }
  NPUC_ASSIGN(const TxnLibrary library, TxnLibrary::Open(options.txn_libraries));
  NPUC_TRY(library.Catalog(nullptr).status());
  Validation validation;
  NPUC_TRY(RunChecks(options, source ? &*source : nullptr,
                     library.bins().empty() ? nullptr : &library, validation));
  if (!options.expect.empty()) NPUC_TRY(Expect(options, expectations, validation));
  if (!options.record.empty()) NPUC_TRY(Record(options, validation));
  return validation;
}

}  // namespace npuc
