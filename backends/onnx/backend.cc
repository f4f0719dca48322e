#include "backends/onnx/backend.h"

#include "backends/files.h"
#include "backends/prepare.h"

namespace npuc::stock_onnx {

StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks) {
  if (const char* flag = options.offload_flag())
    return BadInput("--target onnx offloads nothing, so it takes no ", flag);
  NPUC_ASSIGN(const Preparation preparation, PreparationFor(source, options));
  NPUC_ASSIGN(Strategy strategy, LoadStrategy(options.strategy));
  std::erase_if(strategy.steps,
                [](const Strategy::Step& step) { return step.pass->stage == Stage::kTarget; });

  Graph& graph = *source.model.graph;
  Build build = StartBuild(graph, options, strategy);
  WeightPlan no_weights("");
  Compilation compilation{source.model, AssignLayers(graph), NpuSupport(), no_weights, preparation};
  NPUC_TRY(RunStrategy(strategy, compilation, hooks, build));
  Manifest::Options& names = build.manifest.options;
  Report& report = build.report;
  names.max_seq_len = report.max_seq_len = options.max_seq_len.value_or(preparation.positions);
  report.offload = MeasureOffload(graph, compilation.layers);
  report.memory = MeasureMemory(graph, no_weights, report.max_seq_len);

  FileLayout data(names.data_file());
  NPUC_TRY(AddModel(source.model, names.model_file(), data, options.data_threshold, build));
  build.files.push_back(std::move(data));
  NPUC_TRY(AddGenaiFiles(
      source, {.model_file = names.model_file(), .max_seq_len = names.max_seq_len}, build));
  return build;
}

}  // namespace npuc::stock_onnx
