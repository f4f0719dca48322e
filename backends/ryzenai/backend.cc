#include "backends/ryzenai/backend.h"

#include "backends/prepare.h"
#include "backends/ryzenai/files.h"
#include "backends/ryzenai/steering.h"

namespace npuc::ryzenai {

StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks) {
  NPUC_ASSIGN(const Preparation preparation, PreparationFor(source, options));
  NPUC_ASSIGN(const Strategy strategy, LoadStrategy(options.strategy));
  NPUC_ASSIGN(const std::optional<Kernels> kernels, OpenKernels(options.txn_libraries));
  Setup setup{.options = options,
              .strategy = strategy,
              .kernels = kernels ? &*kernels : nullptr,
              .steering = {.npu_layers = options.npu_layers},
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
