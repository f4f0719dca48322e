#include "targets/openvino/emit.h"

#include "support/text.h"
#include "targets/openvino/ir/reader.h"
#include "targets/openvino/ir/weight_forms.h"
#include "targets/openvino/ir/writer.h"

namespace npuc::openvino {
namespace {

Manifest::Blob DescribeWeights(const Node& reader, const WeightForm& weights,
                               const SerializedIr& ir) {
  const std::string_view form = !weights.scales        ? ""
                                : weights.has_groups() ? "-groups"
                                                       : "-channels";
  return {.name = weights.data->name(),
          .node = reader.name,
          .file = ir.bin.path(),
          .offset = ir.offsets.at(weights.data),
          .size = weights.tensor().byte_size(),
          .layout = StrCat(FindElementType(weights.tensor().dtype())->name, form),
          .k = weights.k(),
          .n = weights.n(),
          .kernel_k = weights.k(),
          .kernel_n = weights.n(),
          .block_size = weights.has_groups() ? weights.group() : 0};
}

Manifest::Blob DescribeBank(const Node& reader, const BankForm& bank, const SerializedIr& ir) {
  Manifest::Blob blob = DescribeWeights(reader, {bank.data}, ir);
  if (bank.tensor().dtype() == DType::kInt4) blob.layout += "-channels";
  blob.k = blob.kernel_k = bank.k();
  blob.n = blob.kernel_n = bank.n();
  blob.block_size = 0;
  blob.matrices = bank.experts();
  return blob;
}

// A norm has one square root, or is an MVN.
Work WorkOfLayer(const Node& layer) {
  const Value* matrix = layer.op_type == "MatMul" ? layer.input(1) : nullptr;
  const auto weights = WeightForm::Of(matrix);
  const auto bank = BankForm::Of(matrix);
  const Value* stored = weights ? weights->data : bank ? bank->data : nullptr;
  return {stored ? stored->initializer()->element_count() : 0,
          MaskOf(layer) != nullptr || layer.op_type == "ScaledDotProductAttention",
          layer.op_type == "Sqrt" || layer.op_type == "MVN" ? 1 : 0};
}

void DescribeLowered(const Graph& graph, const SerializedIr& ir, const Layers& layers,
                     Build& build) {
  Report& report = build.report;
  build.CountGraph(graph);
  build.Account(graph, layers, [](const Node&) { return Device::kNpu; }, WorkOfLayer);

  report.memory.npu_weight_bytes = ir.bin.size();

  Manifest::Partition partition{.device = "npu",
                                .outputs = {graph.outputs()[0]->name()},
                                .weight_bytes = ir.bin.size(),
                                .file = std::string(kXmlFile)};
  for (const Value* input : graph.inputs()) partition.inputs.push_back(input->name());
  for (const Node* node : graph.nodes()) {
    build.List(*node);
    partition.nodes.push_back(node->name);
    if (const auto weights = WeightForm::Of(node->input(node->op_type == "Gather" ? 0 : 1)))
      build.manifest.blobs.push_back(DescribeWeights(*node, *weights, ir));
    if (const auto bank = BankForm::Of(node->input(1)))
      build.manifest.blobs.push_back(DescribeBank(*node, *bank, ir));
  }
  build.List(std::move(partition));
}

// Tells the NPU plugin how the weights were quantized. -1 stands for a scale for each channel.
RuntimeInfo DescribeGroups(const Report& report) {
  if (report.block_size == 0) return {};
  return {{"nncf/weight_compression/group_size",
           StrCat(report.is_channel_wise ? -1 : report.block_size)}};
}

}  // namespace

Status AddModelIr(const Lowered& lowered, Build& build) {
  ABSL_ASSIGN_OR_RETURN(SerializedIr ir,
                        Serialize(lowered.graph(), {.name = lowered.options.model_name,
                                                    .runtime_info = DescribeGroups(build.report)}));
  DescribeLowered(lowered.graph(), ir, lowered.layers(), build);
  build.files.push_back(FileLayout::OfBytes(std::string(kXmlFile), std::move(ir.xml)));
  build.files.push_back(std::move(ir.bin));
  return OkStatus();
}

}  // namespace npuc::openvino
