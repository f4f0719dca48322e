#include "validate/decoder_graph.h"

#include "ir/extract.h"
#include "passes/channel_scales.h"
#include "passes/pass_manager.h"

namespace npuc {
namespace {

bool IsLossy(const std::string& name) {
  const StatusOr<const Pass*> pass = FindPass(name);
  return pass.ok() && (*pass)->is_lossy;
}

}  // namespace

bool IsQuantized(const Manifest& manifest) {
  return std::ranges::any_of(manifest.options.prepared_by, IsLossy);
}

bool IsRescaled(const Manifest& manifest) {
  return IsQuantized(manifest) && !IsLossy(manifest.options.prepared_by.back());
}

StatusOr<Model> ExactDecoderGraph(const Model& source, const Manifest& manifest) {
  const Manifest::Options& options = manifest.options;
  const auto fold = [&](PassContext& context) {
    return FoldChannelScales(context.graph(), options.calibration->channel_scales);
  };
  const Pass folding{.name = "quantize", .subpasses = {WholeGraph(fold)}, .stage = Stage::kPrepare};
  std::vector<Strategy::Step> steps;
  for (const std::string& name : options.prepared_by) {
    ABSL_ASSIGN_OR_RETURN(const Pass* pass, FindPass(name));
    if (pass->stage != Stage::kPrepare) return BadInput(name, " is not a prepare pass");
    if (!pass->is_lossy) steps.push_back({pass});
    if (name == folding.name && options.calibration) steps.push_back({&folding});
  }
  // The pass that reads needs_usual_scale is only listed if the flag was set.
  Preparation preparation{.needs_usual_scale = true};
  if (options.positions > 0 && options.positions <= INT32_MAX)
    preparation.positions = options.positions;

  Model model = Clone(source);
  DeviceSupport any_device;
  any_device.set_layers(AssignLayers(*model.graph));
  Compilation compilation{model, any_device, preparation};
  ABSL_RETURN_IF_ERROR(RunPasses(steps, compilation, {}).status());
  return model;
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
