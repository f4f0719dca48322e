#include "api/compile.h"

#include <algorithm>
#include <set>

#include "backends/coreml/backend.h"
#include "backends/onnx/backend.h"
#include "backends/ryzenai/backend.h"
#include "passes/hooks.h"
#include "runtime/validate/static_checks.h"
#include "support/json.h"
#include "support/paths.h"
#include "support/staged_folder.h"
#include "weights/checksum.h"

namespace npuc {
namespace {

struct Target {
  std::string_view name;
  StatusOr<Build> (*plan)(Source&, const BuildOptions&, std::span<PassHook* const>);
};

constexpr Target kTargets[] = {
    {kRyzenAiTarget, ryzenai::PlanBundle},
    {kCoreMlTarget, coreml::PlanBundle},
    {kOnnxTarget, stock_onnx::PlanBundle},
};

Status CheckFileName(std::string_view what, const std::string& name) {
  if (name.empty() || name.starts_with('.') || name.find_first_of("/\\:") != std::string::npos) {
    return BadInput("the ", what, " '", name, "' must be a plain file name");
  }
  return OkStatus();
}

Status CheckOutput(const CompileOptions& options) {
  const fs::path& output = options.output;
  std::vector<fs::path> inputs = options.build.txn_libraries;
  inputs.push_back(options.input);
  for (const fs::path& input : inputs) {
    if (!IsInside(input, output)) continue;
    return BadInput("the output folder ", output.string(), " holds the input ", input.string(),
                    "; choose another");
  }
  std::error_code error;
  if (!fs::exists(output, error)) return OkStatus();
  if (!fs::is_directory(output, error)) return BadInput(output.string(), " is not a folder");
  if (fs::is_empty(output, error)) return OkStatus();
  if (error) return PathError(error, "list", output);
  if (!IsBundle(output)) {
    return BadInput(output.string(), " holds files that are no npuc bundle; choose another folder");
  }
  if (!options.force) return BadInput(output.string(), " holds a bundle; --force replaces it");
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

StatusOr<Build> Plan(const CompileOptions& options, std::vector<double>& pass_seconds) {
  TimingHook timing;
  LogHook log(options.log);
  DumpHook dump(options.dump_folder);
  VerifyHook verify;
  std::vector<PassHook*> hooks = {&timing};
  if (options.log) hooks.push_back(&log);
  if (!options.dump_folder.empty()) hooks.push_back(&dump);
  if (options.verify_each) hooks.push_back(&verify);

  const Target* target = std::ranges::find(kTargets, options.build.target, &Target::name);
  if (target == std::end(kTargets)) return BadInput("unknown target '", options.build.target, "'");
  NPUC_ASSIGN(Source source, OpenSource(options.input));
  NPUC_ASSIGN(Build build, target->plan(source, options.build, hooks));
  NPUC_TRY(CheckFileNames(build));
  std::vector<std::string>& warnings = build.report.warnings;
  warnings.insert(warnings.begin(), source.warnings.begin(), source.warnings.end());
  pass_seconds = timing.seconds();
  return build;
}

StatusOr<std::string> ChecksumOf(const fs::path& path, int threads = 1) {
  NPUC_ASSIGN(const auto file, File::Open(path));
  return Checksum(*file, threads);
}

StatusOr<WrittenFile> WriteArchive(const Build::Archive& archive, const fs::path& folder,
                                   int threads) {
  const fs::path path = folder / archive.path;
  fs::create_directories(path.parent_path());
  NPUC_TRY(archive.write(path));
  NPUC_ASSIGN(std::string checksum, ChecksumOf(path, threads));
  return WrittenFile{archive.path, fs::file_size(path), std::move(checksum)};
}

// Only the earlier bundle is replaced: what the user has put beside it stays.
Status KeepOtherFiles(const fs::path& earlier, const fs::path& staged) {
  if (!fs::exists(earlier / kManifestFile)) return OkStatus();
  // Without it, the bundle's files cannot be told from others.
  const StatusOr<Manifest> manifest = LoadManifest(earlier);
  std::set<fs::path> listed = {kManifestFile};
  if (manifest.ok()) {
    for (const WrittenFile& file : manifest->files) listed.insert(file.path);
  }
  for (const auto& entry : fs::recursive_directory_iterator(earlier)) {
    const fs::path relative = entry.path().lexically_relative(earlier);
    if ((entry.is_directory() && !entry.is_symlink()) || listed.contains(relative)) continue;
    if (fs::exists(staged / relative)) {
      if (!manifest.ok() || ChecksumOf(entry.path()) == ChecksumOf(staged / relative)) continue;
      return BadInput("the new bundle would replace ", entry.path().string(),
                      ", which is no part of the earlier one; move it away");
    }
    std::error_code error;
    fs::create_directories((staged / relative).parent_path(), error);
    fs::create_hard_link(entry.path(), staged / relative, error);
    if (error) fs::copy(entry.path(), staged / relative, fs::copy_options::copy_symlinks, error);
    if (error) return PathError(error, "keep", entry.path());
  }
  return OkStatus();
}

// A strategy that lacks a pass must not give a wrong model without a word.
Status CheckWellFormed(const fs::path& folder, const Manifest& manifest) {
  NPUC_ASSIGN(const Bundle bundle, Bundle::Load(folder, manifest));
  for (const auto check : kStructureChecks) {
    const CheckResult result = check(bundle);
    if (!result.failures.empty()) return CheckFailed(ToString(result.failures[0]));
  }
  return OkStatus();
}

FileLayout ReportFile(const Build& build) {
  return FileLayout::OfBytes(std::string(kReportFile), ToJson(build.report));
}

Status Write(Build& build, const CompileOptions& options) {
  NPUC_ASSIGN(const StagedFolder staged, StagedFolder::Begin(options.output));
  // Another build may have finished while this one planned.
  NPUC_TRY(CheckOutput(options));
  // A damaged bin should fail the build before the long part of it.
  std::vector<WrittenFile> archives;
  for (const Build::Archive& archive : build.archives) {
    NPUC_ASSIGN(archives.emplace_back(), WriteArchive(archive, staged.path(), options.threads));
  }
  std::vector<WrittenFile>& files = build.manifest.files;
  NPUC_ASSIGN(files, WriteFiles(staged.path(), build.files, options.threads, options.progress));
  // Only now are the errors of quantization known.
  const FileLayout report = ReportFile(build);
  NPUC_ASSIGN(const auto written, WriteFiles(staged.path(), {&report, 1}, 1));
  files.push_back(written[0]);
  files.insert(files.end(), archives.begin(), archives.end());
  const FileLayout manifest =
      FileLayout::OfBytes(std::string(kManifestFile), ToJson(build.manifest));
  NPUC_TRY(WriteFiles(staged.path(), {&manifest, 1}, 1).status());
  if (options.build.strategy.stop_after.empty() && build.manifest.target == kRyzenAiTarget) {
    NPUC_TRY(Within(CheckWellFormed(staged.path(), build.manifest),
                    "the passes did not give a bundle that the runtime can run"));
  }
  NPUC_TRY(KeepOtherFiles(options.output, staged.path()));
  return staged.Publish(options.sync);
}

}  // namespace

StatusOr<CompileResult> Compile(const CompileOptions& options) {
  NPUC_TRY(CheckFileName("model name", options.build.model_name));
  NPUC_TRY(CheckFileName("data extension", options.build.data_extension));
  if (!options.dry_run) {
    if (options.output.empty()) return BadInput("name the output folder with -o, or use --dry-run");
    NPUC_TRY(CheckOutput(options));
  }

  CompileResult result;
  NPUC_ASSIGN(Build build, Plan(options, result.pass_seconds));
  if (build.verdict.ok() && options.dry_run) {
    result.bytes = ReportFile(build).size();
    for (const FileLayout& file : build.files) result.bytes += file.size();
  } else if (build.verdict.ok()) {
    NPUC_TRY(Write(build, options));
    for (const WrittenFile& file : build.manifest.files) result.bytes += file.size;
  }
  result.npu_layers = build.manifest.options.npu_layers;
  result.report = std::move(build.report);
  result.verdict = std::move(build.verdict);
  return result;
}

}  // namespace npuc
