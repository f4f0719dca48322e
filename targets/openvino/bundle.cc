#include "targets/openvino/bundle.h"

#include <cmath>

#include "exec/accuracy.h"
#include "ir/ops.h"
#include "support/paths.h"
#include "support/text.h"
#include "targets/openvino/adapter.h"
#include "targets/openvino/checks/constants.h"
#include "targets/openvino/checks/interface.h"
#include "targets/openvino/checks/to_onnx.h"
#include "targets/openvino/checks/tokenizer.h"
#include "targets/openvino/checks/wrapper.h"
#include "targets/openvino/host.h"
#include "targets/openvino/ir/format.h"
#include "targets/openvino/ir/reader.h"
#include "validate/layer_comparison.h"

namespace npuc::openvino {
namespace {

// As the NPU plugin runs a prompt: padded on the left, and with a gap before the next token.
class PluginConvention final : public CallingConvention {
 public:
  StatusOr<Schedule> ScheduleFor(const Graph& graph, const Prompt& prompt) const override {
    constexpr int64_t kPadding = 3;
    const auto prefill = static_cast<int64_t>(prompt.prefill);
    const auto row = [](const Ints& values) {
      return Array::OfInts(DType::kInt64, {1, std::ssize(values)}, values);
    };
    Schedule schedule;
    ABSL_ASSIGN_OR_RETURN(schedule.steps.states, ZeroStates(graph));
    Ints mask;
    for (int64_t start = 0; start < std::ssize(prompt.tokens);) {
      const int64_t padding = start <= prefill ? kPadding : 0;
      const int64_t count = start < prefill ? prefill : 1;
      Ints tokens(padding);
      Ints positions(padding);
      mask.resize(mask.size() + padding);
      for (const int64_t end = start + count; start < end; ++start) {
        tokens.push_back(prompt.tokens[start]);
        positions.push_back(start);
        mask.push_back(1);
      }
      schedule.rows.push_back({padding, count, padding + count});
      schedule.steps.feeds.push_back(
          {{kTokensName, row(tokens)},
           {kMaskName, row(mask)},
           {kPositionsName, row(positions)},
           {std::string(kBeamsName), Array::OfInts(DType::kInt32, {1}, Ints{0})}});
    }
    return schedule;
  }
};

const PluginConvention kConvention;

class IrComparison final : public LayerComparison {
 public:
  explicit IrComparison(const Bundle& bundle)
      : LayerComparison(bundle.model(), kConvention, bundle.manifest()), bundle_(bundle) {}

 private:
  bool IsInFp16(const Node& /*node*/) const override { return true; }

  // Scales, tables and float matrices are stored in fp16. Each layer adds an error of its own.
  double RoundingTolerance() const override {
    constexpr double kOfTwoLayers = 5e-3;
    return kOfTwoLayers * std::sqrt(std::max(1.0, static_cast<double>(bundle_.layers()) / 2));
  }

  void CheckOwnConstants(const Graph& exact, std::vector<Failure>& failures) const override {
    const int64_t positions =
        std::clamp<int64_t>(bundle_.manifest().options.max_seq_len, 1, INT32_MAX);
    CompareConstants(bundle_.ir(), *bundle_.model().graph, exact, positions, failures);
  }

  const Bundle& bundle_;
};

}  // namespace

StatusOr<Bundle> Bundle::Load(const fs::path& folder, const Manifest& manifest) {
  // A decoder layer takes about 60 KB.
  constexpr uint64_t kLargestXml = 512 * kMiB;
  ABSL_ASSIGN_OR_RETURN(const std::string xml, ReadFile(folder / kXmlFile, kLargestXml));
  ABSL_ASSIGN_OR_RETURN(const auto bin, OpenModelFile(folder / kBinFile));
  ABSL_ASSIGN_OR_RETURN(Bundle bundle, Within(Read(xml, bin, manifest), kXmlFile));
  bundle.folder_ = folder;
  return bundle;
}

StatusOr<Bundle> Bundle::Read(std::string_view xml, const std::shared_ptr<const File>& bin,
                              const Manifest& manifest) {
  Bundle bundle;
  bundle.manifest_ = manifest;
  ABSL_ASSIGN_OR_RETURN(ParsedIr parsed, Parse(xml, bin));
  bundle.ir_ = std::move(parsed.model);
  ABSL_RETURN_IF_ERROR(CheckInterface(bundle.ir()));
  ABSL_ASSIGN_OR_RETURN(
      bundle.in_onnx_,
      ToOnnx(bundle.ir(), std::max<int64_t>(manifest.options.quantization.block_size, 0)));
  bundle.layers_ = std::ranges::count_if(bundle.ir().nodes(), [](const Node* layer) {
    return MaskOf(*layer) || layer->op_type == "GroupConvolution";
  });
  return bundle;
}

StatusOr<bool> Bundle::CheckStructure(const OptionValues& /*values*/,
                                      Validation& validation) const {
  validation.checks.push_back(
      {std::string(kOpeningCheck),
       StrCat(Plural(ir().nodes().size(), "operator"), " and ",
              Plural(ir().outputs().size() - 1, "state"), ", in the NPU plugin's forms")});
  ABSL_RETURN_IF_ERROR(CheckTokenizerIr(folder_, manifest(), validation));
  ABSL_RETURN_IF_ERROR(CheckWrapper(folder_, *this, validation));
  return true;
}

std::unique_ptr<Comparison> Bundle::StartComparison() const {
  return std::make_unique<IrComparison>(*this);
}

StatusOr<Executable> Bundle::ToExecutable(LogitRows rows, int threads) const {
  Model model = CopyInFp32(in_onnx_);
  // Unless it may round its input, ONNX Runtime widens an 8-bit matrix anew for each token.
  for (Node* node : model.graph->nodes()) {
    if (rows == LogitRows::kLast && As<op::MatMulNBits>(node) && node->attributes.Int("bits") == 8)
      node->attributes.Set("accuracy_level", 4);
  }
  const SessionSetup setup{.threads = threads};
  return Executable{std::move(model), setup, std::make_shared<PluginConvention>(),
                    /*stands_for_fp16=*/true};
}

StatusOr<VendorRuntime> Bundle::FindRuntime(RunsOn device, const Hardware& /*hardware*/,
                                            const OptionValues& /*values*/) const {
  const Software software = FindOpenVino();
  ABSL_RETURN_IF_ERROR(software.Require());
  const PluginSetup setup{.library = software.path,
                          .xml = folder_ / kXmlFile,
                          .max_seq_len = manifest_.options.max_seq_len,
                          .layers = layers_,
                          .is_simulated = device == RunsOn::kSimulator};
  return VendorRuntime{.simulator = "the CPU behind Intel's NPU plugin",
                       .software = software,
                       .load = std::bind_front(LoadOnPlugin, setup)};
}

}  // namespace npuc::openvino
