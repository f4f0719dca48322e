#include "validate/decoder_graph.h"

#include "ir/builder.h"
#include "ir/extract.h"
#include "passes/core/pass_manager.h"
#include "passes/quantize/channel_scales.h"
#include "passes/utils/experts.h"

namespace npuc {
StatusOr<ExactGraph> ExactDecoderGraph(const Model& source, const Manifest& manifest) {
  const Manifest::Options& options = manifest.options;
  const auto fold = [&](PassContext& context) {
    return FoldChannelScales(context.model(), options.calibration->channel_scales);
  };
  const Pass folding{"fold_channel_scales", "", {WholeGraph(fold)}, Stage::kPrepare};

  // The channel scales take the quantizer's place.
  ABSL_ASSIGN_OR_RETURN(Strategy strategy, LoadPreparePipeline({}));
  const auto is_lossy = [](const Strategy::Step& step) { return step.pass->is_lossy; };
  if (options.calibration) *std::ranges::find_if(strategy.steps, is_lossy) = {&folding};
  std::erase_if(strategy.steps, [&](const Strategy::Step& step) {
    return is_lossy(step) || std::ranges::count(options.changes.skipped, step.pass->name) > 0;
  });

  Module module(Clone(source));
  Compilation compilation{module, {.needs_usual_scale = options.changes.folds_attention_scale}};
  compilation.changes.residual_shift = options.changes.residual_shift;
  if (options.positions > 0 && options.positions <= INT32_MAX)
    compilation.positions = options.positions;
  compilation.device().set_layers(AssignLayers(*module.main().graph));
  RestateExperts(options.changes.experts, module.main());
  ABSL_ASSIGN_OR_RETURN(const std::vector<PassResult> results,
                        RunPasses(strategy.steps, compilation, {}));
  ExpandLayers(module.main());
  const auto has_rewritten = [](const PassResult& result) { return result.replaced > 0; };
  return ExactGraph{std::move(module.main()), std::ranges::any_of(results, has_rewritten)};
}

ValueMap ValuesByName(const Graph& graph) {
  ValueMap values;
  for (Value* input : graph.inputs()) values[input->name()] = input;
  for (const Node* node : graph.nodes()) {
    for (Value* output : node->outputs()) {
      if (output) values[output->name()] = output;
    }
  }
  return values;
}

}  // namespace npuc
