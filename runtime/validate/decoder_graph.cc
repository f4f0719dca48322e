#include "runtime/validate/decoder_graph.h"

#include <algorithm>

#include "ir/extract.h"
#include "passes/pass_manager.h"
#include "passes/retype.h"

namespace npuc {
namespace {

// ONNX Runtime 1.24 computes experts in blocks of 128 wrongly unless they have zero points.
void SpellOutZeroPoints(Node& node) {
  const op::QMoE moe(node);
  if (moe.bits() != 4 || node.attributes.Int("block_size") != 128) return;
  for (const int fc : {0, 1}) {
    const auto [k, n, block_size] = moe.sizes(fc);
    const Projection w = moe.operands(fc);
    if (w.zero_points() || !w.weights()->constant() || k <= block_size) continue;
    Graph& graph = *node.graph();
    const Tensor eights =
        Tensor::Filled(DType::kUint8, {moe.count(), n, CeilDiv(k, 2 * block_size)}, 0x88);
    node.SetInput(w.layout.zero_points,
                  graph.AddConstant(graph.UniqueValueName("zero_points"), eights));
  }
}

}  // namespace

Model CopyAtFullAccuracy(const Model& model) {
  Model copy = Clone(model);
  ForEachNodeDeep(*copy.graph, [](Node& node) {
    node.attributes.Remove("accuracy_level");
    if (As<op::QMoE>(&node)) SpellOutZeroPoints(node);
  });
  return copy;
}

Model CopyInFp32(const Model& model) {
  Model copy = CopyAtFullAccuracy(model);
  for (const DType narrow : {DType::kFloat16, DType::kBfloat16})
    Retype(*copy.graph, narrow, DType::kFloat32);
  return copy;
}

bool IsQuantized(const Manifest& manifest) {
  return std::ranges::any_of(manifest.options.prepared_by, [](const std::string& name) {
    const StatusOr<const Pass*> pass = FindPass(name);
    return pass.ok() && (*pass)->is_lossy;
  });
}

StatusOr<Model> DecoderGraphOf(const Model& source, const Manifest& manifest, Weights weights) {
  const Manifest::Options& options = manifest.options;
  std::vector<Strategy::Step> steps;
  for (const std::string& name : options.prepared_by) {
    NPUC_ASSIGN(const Pass* pass, FindPass(name));
    if (pass->stage != Stage::kPrepare) return BadInput(name, " is not a prepare pass");
    if (!pass->is_lossy || weights == Weights::kAsInBundle) steps.push_back({pass, {}});
  }
  if (IsQuantized(manifest) && std::ranges::count(kQuantizerBlockSizes, options.block_size) == 0) {
    return BadInput("the manifest's block_size of ", options.block_size,
                    " is none of the quantizer's");
  }
  Preparation preparation{.quantize = options.quantize != "none",
                          .requantize = options.requantize,
                          .block_size = options.block_size,
                          // The pass that reads this is only listed if it held.
                          .needs_usual_scale = true};
  if (options.positions > 0 && options.positions <= INT32_MAX)
    preparation.positions = options.positions;
  Model model = Clone(source);
  WeightPlan no_weights("");
  Compilation compilation{model, {}, NpuSupport(), no_weights, preparation};
  NPUC_TRY(RunPasses(steps, compilation, {}).status());
  return CopyInFp32(model);
}

std::map<std::string, Value*> ValuesByName(const Graph& graph) {
  std::map<std::string, Value*> values;
  for (Value* input : graph.inputs()) values[input->name()] = input;
  for (const Node* node : graph.nodes()) {
    for (Value* output : node->outputs()) {
      if (output) values[output->name()] = output;
    }
  }
  return values;
}

StatusOr<Trace> Run(const Model& model, const Prompt& prompt, int threads) {
  NPUC_ASSIGN(const Session session, Session::Open(model, {.threads = threads}));
  return Generate(session, *model.graph, prompt);
}

}  // namespace npuc
