#include "targets/qnn/encoder.h"

#include "support/os/process.h"
#include "targets/encoder.h"
#include "targets/qnn/host.h"
#include "targets/qnn/options.h"
#include "targets/qnn/passes/passes.h"
#include "targets/qnn/provider.h"

namespace npuc::qnn {
namespace {

constexpr char kEncoderChipKey[] = "chip";

Stage StageOf(const Manifest& manifest) {
  return {Function::Role::kEncoder, "encoder", manifest.options.model_name};
}

class HtpEncoderArtifact final : public OnnxEncoderArtifact {
 public:
  HtpEncoderArtifact(fs::path folder, Manifest manifest, Model model)
      : OnnxEncoderArtifact(std::move(folder), std::move(manifest),
                            WithPlainLookups(std::move(model))) {}

  EncoderComparison StartComparison() const override {
    EncoderComparison comparison = OnnxEncoderArtifact::StartComparison();
    comparison.computes_in_fp16 = true;
    return comparison;
  }

  bool AsksForSimulator(const OptionValues& values) const override { return values.Has(kProvider); }

  StatusOr<VendorRuntime> FindRuntime(RunsOn device, const Hardware& hardware,
                                      const OptionValues& values) const override {
    ABSL_ASSIGN_OR_RETURN(const Software provider, FindProviderFor(device, hardware, values));
    return VendorRuntime{
        .simulator = "Qualcomm's simulator",
        .software = provider,
        .load_encoder = std::bind_front(&HtpEncoderArtifact::Load, this, provider.path)};
  }

 private:
  // The provider would leave a node to the CPU with no message, so the session forbids that.
  StatusOr<LoadedEncoder> Load(const fs::path& library, const LoadOptions& options) const {
    const Stage stage = StageOf(manifest());
    const bool is_prepared = manifest().Lists(stage.prepared_file());
    Layout layout;
    ABSL_RETURN_IF_ERROR(ReadManifestKeys(
        [&] { manifest().options.of_target.at(kEncoderChipKey).get_to(layout.chip); }));
    SessionSetup setup = SetupFor(library, folder(), layout, is_prepared);
    setup.threads = options.threads;
    setup.config["session.disable_cpu_ep_fallback"] = "1";
    const MutedStream muted(Stream::kOutput);
    ABSL_ASSIGN_OR_RETURN(
        Session session,
        Session::Open(folder() / PathFromText(is_prepared ? stage.prepared_file() : stage.file()),
                      setup));
    return EncoderOfSession(std::move(session), manifest().options.max_seq_len);
  }
};

class HtpEncoders final : public OnnxEncoderBackend {
  std::string_view Form() const override {
    return "one graph for the NPU, through ONNX Runtime's QNN provider";
  }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    ABSL_ASSIGN_OR_RETURN(Contract contract,
                          ContractFor(source, options, /*pads=*/true,
                                      std::array{kPrefillLength, kParts, kAttention,
                                                 kActivationType, kShareBinaries}));
    contract.passes.insert(contract.passes.end(), {kActivations, kMatMuls, kInt8Lookup});
    contract.has_fixed_shapes = contract.encodes_in_fp16 = true;
    return contract;
  }

  Status Emit(const Lowered& lowered, Build& build) const override {
    const Layout layout{.chip = lowered.options.values.Text(kChip)};
    build.manifest.options.of_target[kEncoderChipKey] = layout.chip;
    ABSL_ASSIGN_OR_RETURN(const fs::path provider, FindProvider(lowered.options.values));
    if (!provider.empty()) {
      build.derive = [provider, layout, stage = StageOf(build.manifest)](
                         const fs::path& folder) -> StatusOr<Build::Derived> {
        ABSL_ASSIGN_OR_RETURN(std::vector<std::string> files,
                              Prepare(provider, folder, layout, {&stage, 1}));
        return Build::Derived{std::move(files)};
      };
    }
    return EmitModel(lowered, Device::kNpu, build);
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    return OnnxEncoderArtifact::Open<HtpEncoderArtifact>(folder, manifest,
                                                         /*has_fixed_shapes=*/true);
  }
};

}  // namespace

const Backend& Encoders() {
  static const HtpEncoders backend;
  return backend;
}

}  // namespace npuc::qnn
