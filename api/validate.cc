#include "api/validate.h"

#include "runtime/validate/static_checks.h"
#include "support/json.h"

namespace npuc {
namespace {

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

}  // namespace

StatusOr<Validation> Validate(const ValidateOptions& options) {
  if (options.compare.max_error && !(*options.compare.max_error > 0)) {
    return BadInput("--max-error must be a positive number");
  }
  std::optional<Source> source;
  if (!options.against.empty()) {
    NPUC_ASSIGN(source, OpenSource(options.against));
  }
  NPUC_ASSIGN(const TxnLibrary library, TxnLibrary::Open(options.txn_libraries));
  NPUC_TRY(library.CheckLayout());
  Validation validation;
  NPUC_TRY(RunChecks(options, source ? &*source : nullptr,
                     library.bins().empty() ? nullptr : &library, validation));
  return validation;
}

}  // namespace npuc
