#include <absl/strings/str_format.h>

#include "api/compile.h"
#include "api/options.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/report_text.h"
#include "cli/terminal.h"
#include "support/markup.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

StatusOr<CompileResult> CompileWithProgress(CompileOptions options) {
  ProgressBar calibrating("calibrating", ProgressBar::Unit::kTimeLeft);
  if (options.build.calibration) {
    ReuseLargeBuffers();
    options.build.calibration->progress = [&](uint64_t done, uint64_t total) {
      calibrating.Update(done, total);
    };
  }
  ProgressBar measuring("measuring each matrix", ProgressBar::Unit::kTimeLeft);
  if (options.build.max_size) ReuseLargeBuffers();
  options.build.measuring_progress = [&](uint64_t done, uint64_t total) {
    measuring.Update(done, total);
  };
  // This bar's clock starts when the writing does.
  std::optional<ProgressBar> writing;
  options.progress = [&](uint64_t done, uint64_t total) {
    if (!writing) writing.emplace("writing", ProgressBar::Unit::kBytes);
    writing->Update(done, total);
  };
  StatusOr<CompileResult> result = Compile(options);
  // An error may be of a target that the user never named.
  if (!result.ok() && !options.build.why_target.empty()) Log(options.build.why_target);
  return result;
}

std::string NextCommands(const CompileOptions& options, const CompileResult& result) {
  const auto word = [](const fs::path& path) { return ShellWord(PathText(path)); };
  const std::string bundle = word(options.output);
  if (!options.build.strategy.stop_after.empty()) return "npuc inspect " + bundle;
  const std::optional<EncoderSetup>& encoder = result.report.encoder;
  const std::string use =
      encoder ? StrCat(encoder->command(), " ", bundle, encoder->ranks ? " QUERY" : "", " TEXT")
              : "run " + bundle;
  return StrCat("npuc validate ", bundle, " --against ", word(options.input),
                options.adapter.empty() ? "" : " --adapter " + word(options.adapter),
                result.has_tokenizer ? StrCat(ShellSeparator(), "npuc ", use) : "");
}

}  // namespace

Status Run(const CompileArguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  ABSL_ASSIGN_OR_RETURN(CompileOptions options,
                        CompileOptionsOf(arguments.input, arguments.values));
  if (arguments.verbose) options.log = Log;
  ABSL_ASSIGN_OR_RETURN(CompileResult result, CompileWithProgress(options));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  if (!arguments.time_passes) result.pass_seconds.clear();
  if (arguments.json) {
    std::ranges::for_each(result.advice, Log);
    ABSL_RETURN_IF_ERROR(PrintJson(ToJson(result.report)));
    return result.verdict;
  }
  Page page;
  // A build that failed a check has all its reasons shown.
  const Detail detail = arguments.verbose || !result.verdict.ok() ? Detail::kAll : Detail::kBrief;
  if (result.verdict.ok()) {
    page.Add(options.dry_run
                 ? StrCat("dry run: the bundle would take ", FormatBytes(result.bytes))
                 : absl::StrFormat("wrote %s to %s in %.2f s", FormatBytes(result.bytes),
                                   PathText(options.output), elapsed.count()));
  }
  ABSL_RETURN_IF_ERROR(AddOutcome(result.report, detail, page));
  for (const std::string& line : result.advice) page.Add(line);
  if (result.verdict.ok() && !options.dry_run)
    page.Add("next: " + NextCommands(options, result), Page::Style::kHeading);
  ABSL_RETURN_IF_ERROR(AddAccount(result.report, result.pass_seconds, detail, page));
  ABSL_RETURN_IF_ERROR(PrintResult(page));
  return result.verdict;
}

}  // namespace npuc::cli
