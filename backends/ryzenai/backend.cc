#include "backends/ryzenai/backend.h"

#include <algorithm>

#include "backends/prepare.h"
#include "backends/ryzenai/files.h"
#include "backends/ryzenai/steering.h"

namespace npuc::ryzenai {
namespace {

bool OffloadsOnlyMatMuls(const Strategy& strategy) {
  const auto runs = [&](std::string_view name) {
    return std::ranges::any_of(strategy.steps,
                               [&](const Strategy::Step& step) { return step.pass->name == name; });
  };
  return runs("hybrid_llm_matmulnbits") &&
         std::ranges::none_of(std::array{"hybrid_llm_gqo", "hybrid_llm_ssmlp", "hybrid_llm_sslrn",
                                         "hybrid_llm_sln", "hybrid_llm_qmoe"},
                              runs);
}

}  // namespace

StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks) {
  NPUC_ASSIGN(Preparation preparation, PreparationFor(source, options));
  NPUC_ASSIGN(const Strategy strategy, LoadStrategy(options.strategy));
  NPUC_ASSIGN(const Kernels kernels, OpenKernels(options, strategy));
  preparation.needs_usual_scale =
      kernels.generation->has_plain_attention && !OffloadsOnlyMatMuls(strategy);
  Setup setup{
      .options = options,
      .strategy = strategy,
      .kernels = kernels,
      .steering = {.npu_layers = options.npu_layers, .only_matmuls = OffloadsOnlyMatMuls(strategy)},
      .preparation = preparation};
  std::vector<std::string> warnings;
  NPUC_ASSIGN(setup.steering.pinned, FindPinned(*source.model.graph, options.cpu_nodes, warnings));
  if (options.npu_memory) {
    NPUC_ASSIGN(setup.steering.npu_layers, FitLayers(source.model, setup, *options.npu_memory));
  }

  NPUC_ASSIGN(Lowered lowered, Lower(source.model, setup, hooks));
  Build& build = lowered.build;
  build.report.warnings.insert(build.report.warnings.end(), warnings.begin(), warnings.end());
  if (build.verdict.ok()) NPUC_TRY(LayOutFiles(source, lowered.weights, options, build));
  return std::move(build);
}

}  // namespace npuc::ryzenai
