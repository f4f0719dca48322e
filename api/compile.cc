#include "api/compile.h"

#include <absl/strings/str_replace.h>

#include <future>
#include <set>

#include "api/model_card.h"
#include "api/opening.h"
#include "api/output_folder.h"
#include "exec/chat_trial.h"
#include "passes/core/hooks.h"
#include "support/json.h"
#include "support/markup.h"
#include "support/paths.h"
#include "support/staged_folder.h"
#include "support/version.h"
#include "targets/driver.h"
#include "targets/fit_size.h"
#include "targets/registry.h"

namespace npuc {
namespace {

Status CheckFileName(std::string_view what, const std::string& name) {
  if (name.empty() || name.starts_with('.') || name.find_first_of("/\\:") != std::string::npos ||
      !StaysInside(name)) {
    return BadInput("the ", what, " '", name, "' must be a plain file name");
  }
  return OkStatus();
}

Status CheckFileNames(const Build& build) {
  std::set<std::string_view> taken = {kManifestFile, kReportFile};
  for (const FileLayout& file : build.files) {
    if (taken.insert(file.path()).second) continue;
    return BadInput("two of the bundle's files would be named ", file.path(),
                    "; choose another --model-name or --external-data-extension");
  }
  return OkStatus();
}

// The source's obstacle explains a failure better than the pass that met it does.
Status Explained(const Status& status, const Source& source) {
  const bool is_models_fault =
      absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status);
  if (!is_models_fault || source.obstacle.empty()) return status;
  return {status.code(), StrCat(status.message(), "; ", source.obstacle)};
}

Status RecordOrigin(const Source& source, const CompileOptions& options, Manifest& manifest) {
  manifest.npuc_version = Version();
  for (const auto& [key, from] :
       {std::pair{kSourceKey, source.provenance}, {kAdapterKey, source.adapter_provenance}}) {
    if (!from) continue;
    manifest.sections[key] = {
        {"repository", from->repository}, {"commit", from->commit}, {"path", from->path}};
  }
  if (source.adapter_file.empty() || options.dry_run) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(manifest.sections[kAdapterKey]["checksum"],
                        ChecksumOf(source.adapter_file, options.threads));
  return OkStatus();
}

// Warnings of the chats that fail in the runtime, each cause once.
std::vector<std::string> ChatWarnings(const FileSet& files) {
  const StatusOr<std::vector<TriedChat>> chats = TryChats(files);
  if (!chats.ok()) return {StrCat("the chat template was not tried: ", chats.status().message())};
  std::vector<std::string> warnings;
  std::set<std::string> causes;
  for (const TriedChat& chat : *chats) {
    if (!chat.Problem().empty() && causes.insert(chat.text).second)
      warnings.push_back(chat.Problem());
  }
  return warnings;
}

// What a plan gives besides its Build.
struct PlanNotes {
  std::vector<double> pass_seconds;
  // The trial of the chat template goes on while the weights are written.
  std::future<std::vector<std::string>> chat_warnings;

  void AddWarningsTo(Report& report) {
    if (chat_warnings.valid())
      std::ranges::move(chat_warnings.get(), std::back_inserter(report.warnings));
  }
};

StatusOr<Build> Plan(const Target& target, const CompileOptions& options, PlanNotes& notes) {
  TimingHook timing;
  LogHook log(options.log);
  DumpHook dump(options.dump_folder);
  VerifyHook verify;
  std::vector<PassHook*> hooks = {&timing};
  if (options.log) hooks.push_back(&log);
  if (!options.dump_folder.empty()) hooks.push_back(&dump);
  if (options.verify_each) hooks.push_back(&verify);

  ABSL_ASSIGN_OR_RETURN(Source source,
                        OpenModel(options.input, {options.adapter, options.build.pooling}));
  if (source.encoder && (options.build.calibration || options.build.max_size))
    return BadInput("--calibrate and --max-size are for chat models, and this is ",
                    source.encoder->kind());
  if (!source.encoder && !notes.chat_warnings.valid())
    notes.chat_warnings =
        std::async(std::launch::async | std::launch::deferred, ChatWarnings, source.chat.files);
  BuildOptions build_options = options.build;
  build_options.is_dry_run = options.dry_run;
  build_options.threads = options.threads;
  if (build_options.calibration) {
    build_options.calibration->threads = options.threads;
    build_options.calibration->dump_folder = options.dump_folder;
  }
  const std::string stored_formats = StoredFormatsOf(source);
  std::optional<SizeChoice> choice;
  if (build_options.max_size) {
    StatusOr<SizeChoice> fitted = FitToSize(target, source, build_options);
    ABSL_RETURN_IF_ERROR(Explained(fitted.status(), source));
    choice = *std::move(fitted);
    build_options = choice->options;
    std::ranges::move(choice->warnings, std::back_inserter(source.warnings));
  }
  StatusOr<Build> planned = PlanBuild(target, source, build_options, hooks);
  ABSL_RETURN_IF_ERROR(Explained(planned.status(), source));
  Build& build = *planned;
  build.verdict = Explained(build.verdict, source);
  if (choice && !choice->flags.empty())
    build.advice.insert(
        build.advice.begin(),
        StrCat("in place of --max-size, these flags give the same bundle: ", choice->flags));
  if (!source.obstacle.empty()) source.warnings.push_back(source.obstacle);
  WarnOfForeignOptions(options.build.values, target, source.warnings);
  build.report.target = build.manifest.target = target.info().name;
  build.manifest.options.of_target.update(ManifestEntriesOf(build_options.values, target));
  ABSL_RETURN_IF_ERROR(RecordOrigin(source, options, build.manifest));
  AddModelCard(source, stored_formats, target.info(), build);
  ABSL_RETURN_IF_ERROR(CheckFileNames(build));
  std::vector<std::string>& warnings = build.report.warnings;
  warnings.insert(warnings.begin(), source.warnings.begin(), source.warnings.end());
  notes.pass_seconds = timing.seconds();
  return planned;
}

StatusOr<WrittenFile> Listed(const std::string& name, const fs::path& folder, int threads) {
  const fs::path path = folder / PathFromText(name);
  ABSL_ASSIGN_OR_RETURN(std::string checksum, ChecksumOf(path, threads));
  return WrittenFile{name, fs::file_size(path), std::move(checksum)};
}

StatusOr<WrittenFile> WriteArchive(const Build::Archive& archive, const fs::path& folder,
                                   int threads) {
  const fs::path path = folder / archive.path;
  fs::create_directories(path.parent_path());
  ABSL_RETURN_IF_ERROR(archive.write(path));
  return Listed(archive.path, folder, threads);
}

// Calibration takes minutes, and a dry run finds at once what would fail after it.
StatusOr<Build> PlanWithoutWaste(const Target& target, const CompileOptions& options,
                                 PlanNotes& notes) {
  if (options.build.calibration && !options.dry_run) {
    CompileOptions dry{.input = options.input,
                       .adapter = options.adapter,
                       .build = options.build,
                       .dry_run = true};
    dry.build.max_size.reset();
    StatusOr<Build> rehearsed = Plan(target, dry, notes);
    if (!rehearsed.ok() || !rehearsed->verdict.ok()) return rehearsed;
  }
  return Plan(target, options, notes);
}

FileLayout ReportFile(const Build& build) {
  return FileLayout::OfBytes(std::string(kReportFile), ToJson(build.report));
}

Status Write(const Target& target, Build& build, const CompileOptions& options, PlanNotes& notes) {
  ABSL_ASSIGN_OR_RETURN(const StagedFolder staged,
                        StagedFolder::Begin(options.output, kManifestFile));
  // Another build may have written the folder while this build was planning.
  ABSL_RETURN_IF_ERROR(CheckOutput(options));
  // Archives come first, so that a damaged member fails the build before the weights are written.
  std::vector<WrittenFile> archives;
  for (const Build::Archive& archive : build.archives) {
    ABSL_ASSIGN_OR_RETURN(archives.emplace_back(),
                          WriteArchive(archive, staged.path(), options.threads));
  }
  std::vector<WrittenFile>& files = build.manifest.files;
  ABSL_ASSIGN_OR_RETURN(files,
                        WriteFiles(staged.path(), build.files, options.threads, options.progress));
  if (build.derive) {
    ABSL_ASSIGN_OR_RETURN(const Build::Derived derived, build.derive(staged.path()));
    build.advice.insert(build.advice.end(), derived.advice.begin(), derived.advice.end());
    for (const std::string& name : derived.files) {
      ABSL_ASSIGN_OR_RETURN(files.emplace_back(), Listed(name, staged.path(), options.threads));
    }
  }
  notes.AddWarningsTo(build.report);
  // Only now are the errors of quantization known.
  const FileLayout report = ReportFile(build);
  ABSL_ASSIGN_OR_RETURN(const auto written, WriteFiles(staged.path(), {&report, 1}, 1));
  files.push_back(written[0]);
  files.insert(files.end(), archives.begin(), archives.end());
  const FileLayout manifest =
      FileLayout::OfBytes(std::string(kManifestFile), ToJson(build.manifest));
  ABSL_RETURN_IF_ERROR(WriteFiles(staged.path(), {&manifest, 1}, 1).status());
  // The size of an archive is known only now.
  if (const uint64_t size = BundleBytes(build.manifest);
      size > options.build.max_size.value_or(size)) {
    return CheckFailed("with the files that no plan can size, the bundle takes ", FormatBytes(size),
                       ", which is over --max-size");
  }
  if (options.build.strategy.stop_after.empty()) {
    ABSL_RETURN_IF_ERROR(Within(
        target.BackendFor(build.manifest.encoder).CheckWritten(staged.path(), build.manifest),
        "the passes did not give a bundle that the runtime can run"));
  }
  ABSL_ASSIGN_OR_RETURN(const auto obsolete, FindObsoleteFiles(options.output, staged.path()));
  return staged.Publish(obsolete, options.sync);
}

}  // namespace

StatusOr<CompileResult> Compile(const CompileOptions& options) {
  ABSL_ASSIGN_OR_RETURN(const Target* target, FindTarget(options.build.target));
  ABSL_RETURN_IF_ERROR(CheckOptionValues(options.build.values, Option::kCompile, target));
  ABSL_RETURN_IF_ERROR(CheckFileName("model name", options.build.model_name));
  ABSL_RETURN_IF_ERROR(CheckFileName("data extension", options.build.data_extension));
  if (!options.dry_run) {
    if (options.output.empty()) return BadInput("name the output folder with -o, or use --dry-run");
    ABSL_RETURN_IF_ERROR(CheckOutput(options));
  }

  CompileResult result;
  PlanNotes notes;
  ABSL_ASSIGN_OR_RETURN(Build build, PlanWithoutWaste(*target, options, notes));
  result.pass_seconds = std::move(notes.pass_seconds);
  if (options.dry_run) notes.AddWarningsTo(build.report);
  // Planning rounds a matrix whose scales are so few that they stand in the graph's own file.
  if (options.dry_run) {
    for (QuantizedWeights& each : build.report.quantized) each.error = [] { return std::nullopt; };
  }
  if (build.verdict.ok() && options.dry_run) {
    result.bytes = ReportFile(build).size() + ToJson(build.manifest).size();
    for (const FileLayout& file : build.files) result.bytes += file.size();
  } else if (build.verdict.ok()) {
    ABSL_RETURN_IF_ERROR(Write(*target, build, options, notes));
    result.bytes = fs::file_size(options.output / kManifestFile);
    for (const WrittenFile& file : build.manifest.files) result.bytes += file.size;
  }
  const std::string folder = options.output.empty() ? "DIR" : ShellWord(PathText(options.output));
  if (!options.build.why_target.empty()) result.advice.push_back(options.build.why_target);
  for (const std::string& line : build.advice)
    result.advice.push_back(absl::StrReplaceAll(line, {{kBundleFolder, folder}}));
  result.has_tokenizer = build.manifest.Lists(kTokenizerFile);
  result.report = std::move(build.report);
  result.verdict = std::move(build.verdict);
  return result;
}

}  // namespace npuc
