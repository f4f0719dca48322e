#include "targets/ryzenai/encoder/backend.h"

#include "targets/encoder.h"
#include "targets/ryzenai/encoder/opset17.h"

namespace npuc::ryzenai {
namespace {

class VitisAiArtifact final : public OnnxEncoderArtifact {
 public:
  using OnnxEncoderArtifact::OnnxEncoderArtifact;

  StatusOr<VendorRuntime> FindRuntime(RunsOn /*device*/, const Hardware& /*hardware*/,
                                      const OptionValues& /*values*/) const override {
    return SystemFailure(
        "only Ryzen AI's own ONNX Runtime has the VitisAI provider, and it has no simulator; open ",
        manifest().options.model_file(), " there with providers=['VitisAIExecutionProvider']");
  }
};

class VitisAiEncoders final : public OnnxEncoderBackend {
  std::string_view Form() const override {
    return "one float graph with fixed shapes, for AMD's VitisAI provider";
  }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    if (options.values.Changes({.flag = "--min-offload", .by_default = "0"}))
      return BadInput(
          "--min-offload cannot be checked for an encoder, since only AMD's provider decides what "
          "the NPU takes");
    ABSL_ASSIGN_OR_RETURN(Contract contract, ContractFor(source, options, /*pads=*/true));
    contract.passes.push_back(kSpellInOpset17);
    contract.has_fixed_shapes = true;
    contract.takes_int8 = false;
    return contract;
  }

  // The provider's choices are not known, so no node counts as offloaded.
  Status Emit(const Lowered& lowered, Build& build) const override {
    build.advice.emplace_back(
        "nothing here can check what AMD's provider makes of the graph; validate checks the graph "
        "itself");
    return EmitModel(lowered, Device::kCpu, build);
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    return OnnxEncoderArtifact::Open<VitisAiArtifact>(folder, manifest, /*has_fixed_shapes=*/true);
  }
};

}  // namespace

const Backend& Encoders() {
  static const VitisAiEncoders backend;
  return backend;
}

}  // namespace npuc::ryzenai
