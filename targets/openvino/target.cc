// The target for Intel's NPU, through OpenVINO GenAI.

#include "frontends/chat/portable/portable.h"
#include "support/text.h"
#include "targets/driver.h"
#include "targets/files.h"
#include "targets/longrope.h"
#include "targets/openvino/bundle.h"
#include "targets/openvino/host.h"
#include "targets/openvino/ir/reader.h"
#include "targets/openvino/ir/weight_forms.h"
#include "targets/openvino/ir/writer.h"
#include "targets/openvino/options.h"
#include "targets/openvino/passes/passes.h"
#include "targets/openvino/tokenizer/files.h"
#include "targets/openvino/tokenizer/interface.h"
#include "targets/openvino/wrapper.h"

namespace npuc {
namespace openvino {
namespace {

// The plugin takes a whole model or none, so no node is refused: the lowering pass fails instead.
class IntelNpu final : public DeviceSupport {
 public:
  // Intel asks for groups of 128. A group must not span two rows.
  int64_t ChooseBlockSize(std::span<const Ints> matrices) const override {
    int64_t size = 128;
    for (const Ints& dims : matrices) {
      while (size > 32 && dims[0] % size != 0) size /= 2;
    }
    return size;
  }

  Refusal RefuseBlocks(int64_t k, int64_t n) const override {
    // divide_blocks goes down to groups of 16.
    if (k % 16 != 0) return "its K fills no whole groups, so it stays fp16";
    if (n < 128 && n % 16 != 0)
      return "Intel's compiler may fail to pad so few columns, so it stays fp16";
    return std::nullopt;
  }

  bool JudgesQuantizedWeights() const override { return true; }
};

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
  return {stored ? stored->initializer()->element_count() : 0, MaskOf(layer) != nullptr,
          layer.op_type == "Sqrt" || layer.op_type == "MVN" ? 1 : 0};
}

void DescribeLowered(const Graph& graph, const SerializedIr& ir, const Layers& layers,
                     Build& build) {
  Report& report = build.report;
  build.CountGraph(graph);
  build.Account(graph, layers, [](const Node&) { return Device::kNpu; }, WorkOfLayer);

  report.memory.npu_weight_bytes = ir.bin.size();

  Manifest::Partition partition{.device = "npu",
                                .outputs = {kLogitsName},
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

class OpenVino final : public Target {
 public:
  const TargetInfo& info() const override {
    static const TargetInfo info{.name = "openvino",
                                 .alias = "intel",
                                 .maker = "Intel",
                                 .laptops = "Intel Core Ultra",
                                 .runtime = "OpenVINO GenAI",
                                 .foundry_variant = "openvino-npu",
                                 .heading = "INTEL (--target openvino)",
                                 .options = {kChannelWise},
                                 .opening_check = kOpeningCheck};
    return info;
  }

  std::optional<HostNpu> FindNpu(const Hardware& hardware) const override {
    return openvino::FindNpu(hardware);
  }
  std::vector<Software> FindSoftware() const override { return {FindOpenVino()}; }

  Status CheckOptions(const BuildOptions& options) const override {
    if (!options.values.Has(kChannelWise)) return OkStatus();
    const QuantizationOptions& weights = options.quantization;
    if (weights.block_size != 0)
      return BadInput(kChannelWise.flag, " makes no groups, so it takes no --block-size");
    if (!weights.rounds_floats() && !weights.requantize)
      return BadInput("--quantize none keeps the weights, and ", kChannelWise.flag,
                      " changes them");
    return OkStatus();
  }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    return Contract{.form = Contract::Form::kCanonical,
                    .passes = {kLowerToIr},
                    .device = std::make_shared<IntelNpu>(),
                    // The IR's lengths are open, so a long context costs nothing.
                    .max_seq_len = CanonicalLength(source, options, INT64_MAX),
                    .cache_type = DType::kFloat16,
                    .needs_symmetric_blocks = true,
                    .is_channel_wise = options.values.Has(kChannelWise),
                    .needs_channel_wise_experts = true,
                    .needs_fp16_scales = true};
  }

  Status Emit(const Lowered& lowered, Build& build) const override {
    const auto& [source, options, contract] = lowered;
    if (contract.is_channel_wise && build.report.quantized.empty())
      build.report.warnings.push_back(
          StrCat(kChannelWise.flag, " has no effect, since no matrix is quantized here"));

    ABSL_ASSIGN_OR_RETURN(
        SerializedIr ir,
        Serialize(lowered.graph(),
                  {.name = options.model_name, .runtime_info = DescribeGroups(build.report)}));
    DescribeLowered(lowered.graph(), ir, lowered.layers(), build);
    build.files.push_back(FileLayout::OfBytes(std::string(kXmlFile), std::move(ir.xml)));
    build.files.push_back(std::move(ir.bin));
    ChatSetup chat = source.chat;
    ABSL_RETURN_IF_ERROR(AnswerOpenVinoProbes(chat.files));
    AddChatSetup(chat, build);
    ABSL_RETURN_IF_ERROR(AddTokenizerIr(source.chat, build));
    return AddWrapper(lowered.graph(), source.chat, options.max_seq_len, build);
  }

  // The length of the cache is the runtime's option, and no part of the IR.
  TargetSummary Summarize(const Report& report) const override {
    const Memory& memory = report.memory;
    const uint64_t per_token = (memory.kv_cache_bytes - memory.fixed_state_bytes) /
                               std::max<int64_t>(report.max_seq_len, 1);
    return {
        .headline = {StrCat("one stateful model for the NPU: weights ",
                            FormatBytes(report.memory.npu_weight_bytes), "; KV cache ",
                            FormatBytes(1024 * per_token), " for each 1024 tokens",
                            memory.fixed_state_bytes > 0
                                ? StrCat("; other states ", FormatBytes(memory.fixed_state_bytes))
                                : "")}};
  }

  std::vector<std::string> RequiredFiles(const Manifest& /*manifest*/) const override {
    return {std::string(kXmlFile), std::string(kBinFile)};
  }

  // Intel's convert_tokenizer writes these too.
  std::vector<std::string> AddOnFiles() const override {
    return {kTokenizerIrFiles.begin(), kTokenizerIrFiles.end()};
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    ABSL_ASSIGN_OR_RETURN(Bundle bundle, Bundle::Load(folder, manifest));
    return std::make_unique<Bundle>(std::move(bundle));
  }
};

}  // namespace
}  // namespace openvino

const Target& OpenVinoTarget() {
  static const openvino::OpenVino target;
  return target;
}

}  // namespace npuc
