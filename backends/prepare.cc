#include "backends/prepare.h"

#include <algorithm>

namespace npuc {

StatusOr<Preparation> PreparationFor(const Source& source, const BuildOptions& options) {
  if (source.context_length && options.max_seq_len > source.context_length) {
    return BadInput("--max-seq-len ", *options.max_seq_len, " is beyond the model's context of ",
                    *source.context_length);
  }
  if (options.block_size != 0 &&
      std::ranges::count(kQuantizerBlockSizes, options.block_size) == 0) {
    return BadInput("--block-size must be 32, 64 or 128, not ", options.block_size);
  }
  Preparation preparation{.quantize = options.quantize,
                          .requantize = options.requantize,
                          .block_size = options.block_size};
  preparation.positions =
      source.context_length.value_or(options.max_seq_len.value_or(preparation.positions));
  return preparation;
}

Build StartBuild(const Graph& graph, const BuildOptions& options, const Strategy& strategy) {
  return {.report = {.target = options.target, .before = TakeCensus(graph)},
          .manifest = {.target = options.target,
                       .strategy = strategy.name,
                       .options = {.model_name = options.model_name,
                                   .runtime = options.runtime,
                                   .attributes = strategy.settings.ToMap(),
                                   .cpu_nodes = options.cpu_nodes,
                                   .data_extension = options.data_extension}}};
}

void RecordPasses(const Strategy& strategy, const Compilation& compilation, Build& build) {
  Manifest::Options& options = build.manifest.options;
  Report& report = build.report;
  for (size_t i = 0; i < report.passes.size(); ++i) {
    if (strategy.steps[i].pass->stage == Stage::kPrepare && report.passes[i].replaced > 0) {
      options.prepared_by.push_back(report.passes[i].name);
    }
  }
  const Preparation& preparation = compilation.preparation;
  options.positions = preparation.positions;
  options.quantize = preparation.quantize ? "int4" : "none";
  options.requantize = preparation.requantize;
  options.block_size = report.block_size =
      compilation.quantized.empty() ? 0 : preparation.block_size;
  report.quantized = compilation.quantized;
  report.after = TakeCensus(*compilation.model.graph);
  report.warnings = compilation.warnings;
}

}  // namespace npuc
