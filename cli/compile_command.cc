#include <absl/strings/str_format.h>

#include "api/compile.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/report_text.h"
#include "cli/terminal.h"
#include "support/markup.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

StatusOr<CompileOptions> ToOptions(const CompileArguments& arguments) {
  if (arguments.input.empty()) return BadInput("name the model to compile; see --help");
  CompileOptions options{.input = PathFromText(arguments.input),
                         .output = PathFromText(arguments.output),
                         .build = {.target = arguments.target,
                                   .strategy = {.name = arguments.strategy,
                                                .skipped = arguments.skipped_passes,
                                                .stop_after = arguments.stop_after},
                                   .quantize = arguments.quantize == "int4",
                                   .requantize = arguments.requantize,
                                   .block_size = arguments.block_size,
                                   .is_symmetric = arguments.symmetric,
                                   .keep_float = arguments.keep_float,
                                   .keep_int8 = arguments.keep_int8,
                                   .embedding = arguments.embedding,
                                   .model_name = arguments.model_name,
                                   .data_extension = arguments.data_extension,
                                   .data_threshold = arguments.data_threshold,
                                   .max_seq_len = arguments.max_seq_len,
                                   .values = arguments.values},
                         .dry_run = arguments.dry_run,
                         .force = arguments.force,
                         .sync = arguments.sync,
                         .threads = arguments.threads,
                         .verify_each = arguments.verify_each,
                         .dump_folder = PathFromText(arguments.dump_folder)};
  options.adapter = PathFromText(arguments.adapter);
  if (arguments.calibrate || !arguments.calibration_text.empty() || arguments.calibration_tokens) {
    options.build.calibration = {.text = PathFromText(arguments.calibration_text),
                                 .tokens = arguments.calibration_tokens};
  }
  for (const std::string& setting : arguments.attributes) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      return BadInput("--attributes takes KEY=VALUE, not '", setting, "'");
    }
    options.build.strategy.attributes[setting.substr(0, equals)] = setting.substr(equals + 1);
  }

  if (arguments.verbose) options.log = Log;
  return options;
}

StatusOr<CompileResult> CompileWithProgress(CompileOptions options) {
  ProgressBar calibrating("calibrating", ProgressBar::Unit::kTimeLeft);
  if (options.build.calibration) {
    ReuseLargeBuffers();
    options.build.calibration->progress = [&](uint64_t done, uint64_t total) {
      calibrating.Update(done, total);
    };
  }
  // This bar's clock starts when the writing does.
  std::optional<ProgressBar> writing;
  options.progress = [&](uint64_t done, uint64_t total) {
    if (!writing) writing.emplace("writing", ProgressBar::Unit::kBytes);
    writing->Update(done, total);
  };
  return Compile(options);
}

std::string NextCommands(const CompileArguments& arguments, const CompileResult& result) {
  const std::string bundle = ShellWord(arguments.output);
  if (!arguments.stop_after.empty()) return "npuc inspect " + bundle;
  return StrCat("npuc validate ", bundle, " --against ", ShellWord(arguments.input),
                arguments.adapter.empty() ? "" : " --adapter " + ShellWord(arguments.adapter),
                result.has_tokenizer ? " && npuc run " + bundle : "");
}

}  // namespace

Status Run(const CompileArguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  ABSL_ASSIGN_OR_RETURN(CompileOptions options, ToOptions(arguments));
  ABSL_ASSIGN_OR_RETURN(CompileResult result, CompileWithProgress(std::move(options)));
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
  ABSL_RETURN_IF_ERROR(AddReport(result.report, result.pass_seconds, detail, page));
  if (result.verdict.ok()) {
    page.Add(arguments.dry_run
                 ? StrCat("dry run: the bundle would take ", FormatBytes(result.bytes))
                 : absl::StrFormat("wrote %s to %s in %.2f s", FormatBytes(result.bytes),
                                   arguments.output, elapsed.count()));
  }
  for (const std::string& line : result.advice) page.Add(line);
  if (result.verdict.ok() && !arguments.dry_run)
    page.Add("next: " + NextCommands(arguments, result), Page::Style::kHeading);
  ABSL_RETURN_IF_ERROR(PrintResult(page));
  return result.verdict;
}

}  // namespace npuc::cli
