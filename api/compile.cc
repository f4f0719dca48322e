#include "api/compile.h"

#include "backends/ryzenai/backend.h"
#include "passes/hooks.h"
#include "support/paths.h"
#include "support/staged_folder.h"

namespace npuc {
namespace {

Status CheckModelName(const std::string& name) {
  if (name.empty() || name.starts_with('.') || name.find_first_of("/\\:") != std::string::npos) {
    return BadInput("the model name '", name, "' must be a plain file name");
  }
  return OkStatus();
}

Status CheckOutput(const CompileOptions& options) {
  const fs::path& output = options.output;
  if (IsInside(options.input, output)) {
    return BadInput("the output folder ", output.string(), " holds the input; choose another");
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

StatusOr<Build> Plan(const CompileOptions& options, std::vector<double>& pass_seconds) {
  TimingHook timing;
  LogHook log(options.log);
  DumpHook dump(options.dump_folder);
  VerifyHook verify;
  std::vector<PassHook*> hooks = {&timing};
  if (options.log) hooks.push_back(&log);
  if (!options.dump_folder.empty()) hooks.push_back(&dump);
  if (options.verify_each) hooks.push_back(&verify);

  NPUC_ASSIGN(Source source, OpenSource(options.input));
  NPUC_ASSIGN(Build build, ryzenai::PlanBundle(source, options.build, hooks));
  pass_seconds = timing.seconds();
  return build;
}

Status Write(Build& build, const CompileOptions& options) {
  NPUC_ASSIGN(const StagedFolder staged, StagedFolder::Begin(options.output));
  // Another build may have finished while this one planned.
  NPUC_TRY(CheckOutput(options));
  NPUC_ASSIGN(build.manifest.files,
              WriteFiles(staged.path(), build.files, options.threads, options.progress));
  const FileLayout manifest =
      FileLayout::OfBytes(std::string(kManifestFile), ToJson(build.manifest));
  NPUC_TRY(WriteFiles(staged.path(), {&manifest, 1}, 1).status());
  return staged.Publish(options.sync);
}

}  // namespace

StatusOr<CompileResult> Compile(const CompileOptions& options) {
  NPUC_TRY(CheckModelName(options.build.model_name));
  if (!options.dry_run) {
    if (options.output.empty()) return BadInput("name the output folder with -o, or use --dry-run");
    NPUC_TRY(CheckOutput(options));
  }

  CompileResult result;
  NPUC_ASSIGN(Build build, Plan(options, result.pass_seconds));
  if (build.verdict.ok()) {
    build.files.push_back(FileLayout::OfBytes(std::string(kReportFile), ToJson(build.report)));
    for (const FileLayout& file : build.files) result.bytes += file.size();
    if (!options.dry_run) NPUC_TRY(Write(build, options));
  }
  result.report = std::move(build.report);
  result.verdict = std::move(build.verdict);
  return result;
}

}  // namespace npuc
