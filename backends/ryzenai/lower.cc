#include "backends/ryzenai/lower.h"

#include <absl/strings/str_format.h>

#include <bit>

#include "backends/prepare.h"
#include "backends/ryzenai/describe.h"

namespace npuc::ryzenai {
namespace {

struct LengthLimit {
  int64_t tokens = INT64_MAX;
  std::string kernel;
};

LengthLimit LongestServed(const Graph& graph, const Kernels& kernels) {
  LengthLimit limit;
  if (!kernels.catalog) return limit;
  for (const KernelGroup& group : NeededKernelGroups(graph)) {
    const int64_t tokens = kernels.catalog->LongestServed(group);
    if (tokens < limit.tokens) limit = {tokens, group.Label()};
  }
  return limit;
}

int64_t DefaultMaxSeqLen(const Setup& setup, const LengthLimit& limit) {
  const int64_t longest = std::min({kLongestByDefault, limit.tokens, setup.preparation.positions});
  return static_cast<int64_t>(std::bit_floor<uint64_t>(longest));
}

Status NothingOffloaded(const Compilation& compilation) {
  std::map<std::string, int> reasons;
  for (const Node* node : compilation.model.graph->nodes()) {
    if (MatMulWeightCount(*node) > 0) ++reasons[CpuReason(*node, compilation.support)];
  }
  std::string message = "nothing could be offloaded to the NPU";
  if (reasons.empty()) message += ": the model has no matmul with constant weights";
  for (const auto& [reason, count] : reasons) {
    absl::StrAppend(&message, "\n  ", count, " x matmul: ", reason);
  }
  return CheckFailed(message);
}

Status Judge(const Compilation& compilation, const Setup& setup, const LengthLimit& limit,
             const Report& report) {
  const BuildOptions& options = setup.options;
  if (const auto missing = MissingGroups(compilation);
      options.fail_on_missing && !missing.empty()) {
    std::string message =
        setup.kernels.catalog ? "the library has no bins for:" : "no kernel can have the shape of:";
    for (const KernelGroup& group : missing) absl::StrAppend(&message, "\n  ", group.Describe());
    return CheckFailed(message, "\n--on-missing cpu leaves what needs them on the CPU");
  }
  if (std::min(report.max_seq_len, kLongestPass) > limit.tokens) {
    return CheckFailed("--max-seq-len ", report.max_seq_len,
                       " cannot be served: the longest bin of ", limit.kernel, " is for ",
                       limit.tokens, " tokens");
  }
  const double percent = report.offload.matmul_weight_percent;
  const bool was_asked_for = setup.steering.npu_layers == 0 || !options.strategy.stop_after.empty();
  if (percent == 0 && !was_asked_for) return NothingOffloaded(compilation);
  if (!(percent >= options.min_offload)) {
    return CheckFailed(
        absl::StrFormat("%.4g%% of the matmul weights are on the NPU, below --min-offload %g",
                        percent, options.min_offload));
  }
  return OkStatus();
}

}  // namespace

StatusOr<Lowered> Lower(Model& model, const Setup& setup, std::span<PassHook* const> hooks) {
  const BuildOptions& options = setup.options;
  Graph& graph = *model.graph;
  Build build = StartBuild(graph, options, setup.strategy);
  const Kernels& kernels = setup.kernels;
  build.report.generation = build.manifest.options.kernels = kernels.generation->name;
  WeightPlan weights(build.manifest.options.weight_file());
  Generation generation = *kernels.generation;
  const bool guesses_bias = setup.strategy.settings.pack_bias && !generation.has_bias_at_32;
  generation.has_bias_at_32 |= guesses_bias;
  const Layers first = AssignLayers(graph);
  Compilation compilation{
      model, first,
      NpuSupport(first, setup.steering, generation, kernels.catalog ? &*kernels.catalog : nullptr),
      weights, setup.preparation};
  NPUC_TRY(RunStrategy(setup.strategy, compilation, hooks, build));
  const Layers& layers = compilation.layers;

  if (!options.strategy.stop_after.empty()) {
    build.report.warnings.push_back(StrCat("the build stopped after ", options.strategy.stop_after,
                                           ", so the bundle is for inspection and may not run"));
  }

  if (guesses_bias) {
    build.report.warnings.emplace_back(
        "pack_bias puts the biases of 32-row blocks in a place that is only inferred; "
        "device_check.py confirms it with AMD's packer");
  }
  if (generation.is_also_for_linux && !setup.strategy.settings.npu_only) {
    build.report.warnings.emplace_back(
        "a hybrid bundle runs only on Windows; for Linux, build with --strategy basic or npu");
  }

  const LengthLimit limit = LongestServed(graph, kernels);
  build.manifest.options.max_seq_len = options.max_seq_len.value_or(DefaultMaxSeqLen(setup, limit));
  build.manifest.options.npu_layers =
      std::min(setup.steering.npu_layers.value_or(INT_MAX), layers.total());

  DescribeLowered(compilation, build);
  SelectBins(compilation, kernels, build);
  build.verdict = Judge(compilation, setup, limit, build.report);
  return Lowered{std::move(build), std::move(weights), layers.total()};
}

}  // namespace npuc::ryzenai
