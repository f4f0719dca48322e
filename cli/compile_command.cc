#include <absl/strings/str_format.h>

#include "api/compile.h"
#include "cli/commands.h"
#include "cli/report_text.h"
#include "cli/terminal.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

StatusOr<CompileOptions> ToOptions(const CompileArguments& arguments) {
  if (arguments.input.empty()) return BadInput("name the model to compile; see --help");
  CompileOptions options{
      .input = arguments.input,
      .output = arguments.output,
      .build = {.target = arguments.target,
                .strategy = {.name = arguments.strategy,
                             .skipped = arguments.skipped_passes,
                             .stop_after = arguments.stop_after},
                .quantize = arguments.quantize == "int4",
                .requantize = arguments.requantize,
                .block_size = arguments.block_size,
                .runtime = arguments.runtime,
                .model_name = arguments.model_name,
                .data_extension = arguments.data_extension,
                .data_threshold = arguments.data_threshold,
                .max_seq_len = arguments.max_seq_len,
                .split = arguments.split,
                .kernels = arguments.kernels,
                .txn_libraries = {arguments.txn_libraries.begin(), arguments.txn_libraries.end()},
                .fail_on_missing = arguments.on_missing == "fail",
                .npu_layers = arguments.npu_layers,
                .cpu_nodes = arguments.cpu_nodes,
                .min_offload = arguments.min_offload,
                .palette_group = arguments.palette_group,
                .chunks = arguments.chunks},
      .dry_run = arguments.dry_run,
      .force = arguments.force,
      .sync = arguments.sync,
      .threads = arguments.threads,
      .verify_each = arguments.verify_each,
      .dump_folder = arguments.dump_folder};
  for (const std::string& setting : arguments.attributes) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      return BadInput("--attributes takes KEY=VALUE, not '", setting, "'");
    }
    options.build.strategy.attributes[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  if (!arguments.npu_memory.empty()) {
    options.build.npu_memory = ParseBytes(arguments.npu_memory);
    if (!options.build.npu_memory) {
      return BadInput("--npu-memory takes a size such as 512MiB or 4GB, not '",
                      arguments.npu_memory, "'");
    }
  }
  if (!arguments.palettize.empty())
    options.build.palette_bits = arguments.palettize == "none" ? 0 : std::stoi(arguments.palettize);
  const char* for_coreml = options.build.palette_bits    ? "--palettize"
                           : arguments.palette_group > 0 ? "--palette-group"
                           : arguments.chunks > 1        ? "--chunks"
                                                         : nullptr;
  if (for_coreml && arguments.target != kCoreMlTarget)
    return BadInput(for_coreml, " needs --target coreml");
  if (arguments.verbose) options.log = Log;
  return options;
}

StatusOr<CompileResult> CompileWithProgress(CompileOptions options) {
  ProgressBar bar("writing", ProgressBar::Unit::kBytes);
  options.progress = [&](uint64_t done, uint64_t total) { bar.Update(done, total); };
  return Compile(options);
}

}  // namespace

Status Run(const CompileArguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  NPUC_ASSIGN(CompileOptions options, ToOptions(arguments));
  NPUC_ASSIGN(CompileResult result, CompileWithProgress(std::move(options)));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  if (!arguments.time_passes) result.pass_seconds.clear();
  std::string text =
      arguments.json ? ToJson(result.report) : FormatReport(result.report, result.pass_seconds);
  if (!arguments.npu_memory.empty()) {
    const std::string flags = StrCat("to repeat this choice: --npu-layers ", result.npu_layers,
                                     " --max-seq-len ", result.report.max_seq_len);
    if (arguments.json) {
      Log(flags);
    } else {
      text += flags + "\n";
    }
  }
  if (!arguments.json && result.verdict.ok()) {
    text += arguments.dry_run
                ? StrCat("dry run: the bundle would take ", FormatBytes(result.bytes), "\n")
                : absl::StrFormat("wrote %s to %s in %.2f s\n", FormatBytes(result.bytes),
                                  arguments.output, elapsed.count());
  }
  NPUC_TRY(PrintResult(text));
  return result.verdict;
}

}  // namespace npuc::cli
