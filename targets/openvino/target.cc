// The target for Intel's NPU, through OpenVINO GenAI.

#include "frontends/chat/portable/portable.h"
#include "support/text.h"
#include "targets/driver.h"
#include "targets/files.h"
#include "targets/longrope.h"
#include "targets/openvino/bundle.h"
#include "targets/openvino/emit.h"
#include "targets/openvino/encoder/backend.h"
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

class OpenVino final : public Target {
 public:
  const TargetInfo& info() const override {
    static const TargetInfo info{.name = "openvino",
                                 .alias = "intel",
                                 .maker = "Intel",
                                 .laptops = "Intel Core Ultra",
                                 .runtime = "OpenVINO GenAI",
                                 .encoder_runtime = "OpenVINO GenAI",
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

  const Backend& ForEncoders() const override { return Encoders(); }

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

    ABSL_RETURN_IF_ERROR(AddModelIr(lowered, build));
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
