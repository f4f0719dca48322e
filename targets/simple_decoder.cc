#include "targets/simple_decoder.h"

#include "passes/simple/expose_positions.h"

namespace npuc {

int64_t DefaultMaxSeqLen(Source& source, int64_t longest) {
  // A shorter context would be of no use, so such a model gets its long factors.
  constexpr int64_t kShortestUseful = 256;
  const int64_t before_switch = PositionsBeforeSwitch(source.model, longest);
  if (before_switch == longest || before_switch < kShortestUseful) return longest;
  source.warnings.push_back(StrCat("the bundle is for at most ", before_switch,
                                   " tokens, where the model's rotary tables end or change; for "
                                   "LongRoPE's long factors, give a larger --max-seq-len"));
  return before_switch;
}

Status CheckSimpleOptions(const BuildOptions& options) {
  if (!options.strategy.stop_after.empty()) {
    return BadInput("--target ", options.target,
                    " needs all its passes; use --stop-after with --target onnx, or --dump-ir");
  }
  return LoadPreparePipeline(options.strategy).status();
}

StatusOr<Build> RunSimplePasses(Source& source, const BuildOptions& options,
                                std::span<const std::string_view> own_passes,
                                Compilation& compilation, std::span<PassHook* const> hooks) {
  ABSL_RETURN_IF_ERROR(CheckSimpleOptions(options));
  ABSL_ASSIGN_OR_RETURN(Strategy strategy, PreparePipelineFor(options, source));
  for (const auto names : {std::span<const std::string_view>(kSimplifyingPasses), own_passes}) {
    for (const std::string_view name : names)
      strategy.steps.push_back({&RegisteredPasses().find(name)->second, strategy.attributes});
  }
  // The simplifying passes cut the rotary tables themselves, and to the very length.
  BuildOptions uncut = options;
  uncut.max_seq_len.reset();
  ABSL_ASSIGN_OR_RETURN(Build build, RunStrategy(strategy, uncut, compilation, hooks));
  Manifest::Options& recorded = build.manifest.options;
  recorded.rotary_rows = recorded.max_seq_len = build.report.max_seq_len =
      compilation.preparation.max_seq_len;
  build.report.AddRemark(
      "the NPU computes in fp16; validate --against checks that the model's values fit");
  return build;
}

void ListNode(const Node& node, Manifest& manifest) {
  manifest.nodes.push_back({.name = node.name,
                            .op_type = node.op_type,
                            .layer = node.origin.layer,
                            .pass = node.origin.pass,
                            .source_nodes = node.origin.source_nodes});
}

}  // namespace npuc
