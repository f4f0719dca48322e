#include "backends/prepare.h"

#include <algorithm>

#include "ir/verifier.h"

namespace npuc {
namespace {

// Describes the graph as it is when the prepare passes are done with it.
class DecoderGraphHook final : public PassHook {
 public:
  DecoderGraphHook(const Compilation& compilation, Report& report)
      : compilation_(compilation), report_(report) {}

  void BeforePass(const Pass& pass, Position /*position*/) override {
    if (pass.stage != Stage::kPrepare) Describe();
  }

  void Describe() {
    if (std::exchange(is_done_, true)) return;
    const Graph& graph = *compilation_.model.graph;
    report_.decoder_graph = SketchOf(graph);
    report_.architecture = SizesOf(graph, compilation_.layers, compilation_.preparation.positions);
  }

 private:
  const Compilation& compilation_;
  Report& report_;
  bool is_done_ = false;
};

}  // namespace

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

Status RunStrategy(const Strategy& strategy, Compilation& compilation,
                   std::span<PassHook* const> hooks, Build& build) {
  Manifest::Options& options = build.manifest.options;
  Report& report = build.report;
  DecoderGraphHook decoder_graph(compilation, report);
  std::vector<PassHook*> all_hooks = {&decoder_graph};
  all_hooks.insert(all_hooks.end(), hooks.begin(), hooks.end());
  NPUC_ASSIGN(report.passes, RunPasses(strategy.steps, compilation, all_hooks));
  NPUC_TRY(Within(Verify(compilation.model),
                  "the passes left a broken graph; --verify-each names which"));
  decoder_graph.Describe();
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
  report.final_graph = SketchOf(*compilation.model.graph);
  report.warnings = compilation.warnings;
  return OkStatus();
}

}  // namespace npuc
