#include "api/compile.h"

#include <algorithm>
#include <set>

#include "passes/hooks.h"
#include "support/json.h"
#include "support/paths.h"
#include "support/staged_folder.h"
#include "targets/registry.h"
#include "weights/checksum.h"

namespace npuc {
namespace {

Status CheckFileName(std::string_view what, const std::string& name) {
  if (name.empty() || name.starts_with('.') || name.find_first_of("/\\:") != std::string::npos) {
    return BadInput("the ", what, " '", name, "' must be a plain file name");
  }
  return OkStatus();
}

Status CheckOutput(const CompileOptions& options) {
  const fs::path& output = options.output;
  std::vector<fs::path> inputs = InputPathsOf(options.build.values);
  inputs.push_back(options.input);
  for (const fs::path& input : inputs) {
    if (!IsInside(input, output)) continue;
    return BadInput("the output folder ", PathText(output), " holds the input ", PathText(input),
                    "; choose another");
  }
  std::error_code error;
  if (!fs::exists(output, error)) return OkStatus();
  if (!fs::is_directory(output, error)) return BadInput(PathText(output), " is not a folder");
  if (fs::is_empty(output, error)) return OkStatus();
  if (error) return PathError(error, "list", output);
  if (!IsBundle(output)) {
    return BadInput(PathText(output),
                    " holds files that are no npuc bundle; choose another folder");
  }
  if (!options.force) return BadInput(PathText(output), " holds a bundle; --force replaces it");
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

StatusOr<Build> Plan(const Target& target, const CompileOptions& options,
                     std::vector<double>& pass_seconds) {
  TimingHook timing;
  LogHook log(options.log);
  DumpHook dump(options.dump_folder);
  VerifyHook verify;
  std::vector<PassHook*> hooks = {&timing};
  if (options.log) hooks.push_back(&log);
  if (!options.dump_folder.empty()) hooks.push_back(&dump);
  if (options.verify_each) hooks.push_back(&verify);

  ABSL_ASSIGN_OR_RETURN(Source source, OpenSource(options.input));
  ABSL_ASSIGN_OR_RETURN(Build build, target.Plan(source, options.build, hooks));
  build.report.target = build.manifest.target = target.info().name;
  build.manifest.options.of_target.update(ManifestEntriesOf(options.build.values, target));
  ABSL_RETURN_IF_ERROR(CheckFileNames(build));
  std::vector<std::string>& warnings = build.report.warnings;
  warnings.insert(warnings.begin(), source.warnings.begin(), source.warnings.end());
  pass_seconds = timing.seconds();
  return build;
}

StatusOr<std::string> ChecksumOf(const fs::path& path, int threads = 1) {
  ABSL_ASSIGN_OR_RETURN(const auto file, File::Open(path));
  return Checksum(*file, threads);
}

StatusOr<WrittenFile> WriteArchive(const Build::Archive& archive, const fs::path& folder,
                                   int threads) {
  const fs::path path = folder / archive.path;
  fs::create_directories(path.parent_path());
  ABSL_RETURN_IF_ERROR(archive.write(path));
  ABSL_ASSIGN_OR_RETURN(std::string checksum, ChecksumOf(path, threads));
  return WrittenFile{archive.path, fs::file_size(path), std::move(checksum)};
}

// Only the earlier bundle's files are replaced. Files that the user has put beside them stay.
Status KeepOtherFiles(const fs::path& earlier, const fs::path& staged) {
  if (!fs::exists(earlier / kManifestFile)) return OkStatus();
  // Without a readable manifest, the bundle's files cannot be told from the user's.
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
      return BadInput("the new bundle would replace ", PathText(entry.path()),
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

FileLayout ReportFile(const Build& build) {
  return FileLayout::OfBytes(std::string(kReportFile), ToJson(build.report));
}

Status Write(const Target& target, Build& build, const CompileOptions& options) {
  ABSL_ASSIGN_OR_RETURN(const StagedFolder staged, StagedFolder::Begin(options.output));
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
  // Only now are the errors of quantization known.
  const FileLayout report = ReportFile(build);
  ABSL_ASSIGN_OR_RETURN(const auto written, WriteFiles(staged.path(), {&report, 1}, 1));
  files.push_back(written[0]);
  files.insert(files.end(), archives.begin(), archives.end());
  const FileLayout manifest =
      FileLayout::OfBytes(std::string(kManifestFile), ToJson(build.manifest));
  ABSL_RETURN_IF_ERROR(WriteFiles(staged.path(), {&manifest, 1}, 1).status());
  if (options.build.strategy.stop_after.empty()) {
    ABSL_RETURN_IF_ERROR(Within(target.CheckWritten(staged.path(), build.manifest),
                                "the passes did not give a bundle that the runtime can run"));
  }
  ABSL_RETURN_IF_ERROR(KeepOtherFiles(options.output, staged.path()));
  return staged.Publish(options.sync);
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
  ABSL_ASSIGN_OR_RETURN(Build build, Plan(*target, options, result.pass_seconds));
  if (build.verdict.ok() && options.dry_run) {
    result.bytes = ReportFile(build).size();
    for (const FileLayout& file : build.files) result.bytes += file.size();
  } else if (build.verdict.ok()) {
    ABSL_RETURN_IF_ERROR(Write(*target, build, options));
    for (const WrittenFile& file : build.manifest.files) result.bytes += file.size;
  }
  result.advice = std::move(build.advice);
  result.report = std::move(build.report);
  result.verdict = std::move(build.verdict);
  return result;
}

}  // namespace npuc
