// The target for AMD's Ryzen AI runtime.

#include "ir/extract.h"
#include "support/text.h"
#include "targets/driver.h"
#include "targets/longrope.h"
#include "targets/ryzenai/artifact.h"
#include "targets/ryzenai/bins/selection.h"
#include "targets/ryzenai/checks/structure.h"
#include "targets/ryzenai/encoder/backend.h"
#include "targets/ryzenai/files.h"
#include "targets/ryzenai/host.h"
#include "targets/ryzenai/options.h"
#include "targets/ryzenai/settings.h"
#include "targets/ryzenai/summary.h"
#include "targets/ryzenai/verdict.h"

namespace npuc {
namespace ryzenai {
namespace {

bool OffloadsOnlyMatMuls(const Strategy& strategy) {
  const auto runs = [&](std::string_view name) { return strategy.Runs(name); };
  return runs("hybrid_llm_matmulnbits") &&
         std::ranges::none_of(
             std::array{"hybrid_llm_gqo", "hybrid_llm_ssmlp", "hybrid_llm_sln", "hybrid_llm_qmoe"},
             runs);
}

const Npu& DeviceIn(const Contract& contract) { return dynamic_cast<const Npu&>(*contract.device); }

// The most layers whose packed weights, with the KV cache, fit in `budget` bytes. Planning takes
// milliseconds, so this plans each candidate rather than estimating it.
StatusOr<int> FitLayers(const Source& source, BuildOptions options, std::optional<int> most,
                        uint64_t budget, absl::FunctionRef<Contract(int layers)> contract_for) {
  // Calibration changes no size.
  options.calibration.reset();
  options.may_run_model = false;
  int fits = 0;
  int too_many = most ? *most + 1 : INT_MAX;
  Memory least;
  for (int candidate = too_many - 1; candidate > fits; candidate = fits + (too_many - fits) / 2) {
    Module copy(Clone(source.model()));
    const Contract contract = contract_for(candidate);
    ABSL_ASSIGN_OR_RETURN(Build build, Lower(copy, source, options, contract));
    DescribeAndJudge(*copy.main().graph, DeviceIn(contract), *contract.strategy, options, build);
    least = build.report.memory;
    const int all = contract.device->layers().total();
    too_many = std::min(too_many, all + 1);
    const bool is_within = least.npu_weight_bytes + least.kv_cache_bytes <= budget;
    (is_within ? fits : too_many) = std::min(candidate, all);
  }
  if (fits > 0 || least.npu_weight_bytes + least.kv_cache_bytes == 0) return fits;
  return CheckFailed("nothing could be offloaded: --npu-memory is ", FormatBytes(budget),
                     ", but one layer needs ", FormatBytes(least.npu_weight_bytes),
                     " and the KV cache ", FormatBytes(least.kv_cache_bytes),
                     "; a lower --max-seq-len shrinks the cache");
}

class RyzenAi final : public Target {
 public:
  const TargetInfo& info() const override { return Info(); }

  std::optional<HostNpu> FindNpu(const Hardware& hardware) const override {
    return ryzenai::FindNpu(hardware);
  }
  std::vector<Software> FindSoftware() const override { return ryzenai::FindSoftware(); }

  Status CheckOptions(const BuildOptions& options) const override {
    ABSL_RETURN_IF_ERROR(LoadOwnStrategy(options.strategy).status());
    return TxnLibrary::Open(GivenLibraries(options.values)).status();
  }

  const Backend& ForEncoders() const override { return Encoders(); }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    ABSL_RETURN_IF_ERROR(FitContextToRopeSwitch(source, options, kLongestPass));
    ABSL_ASSIGN_OR_RETURN(Strategy loaded, LoadOwnStrategy(options.strategy));
    const auto strategy = std::make_shared<const Strategy>(std::move(loaded));
    ABSL_ASSIGN_OR_RETURN(Kernels opened, OpenKernels(options, *strategy));
    const auto kernels = std::make_shared<const Kernels>(std::move(opened));
    ABSL_ASSIGN_OR_RETURN(
        const std::set<std::string> pinned,
        FindPinned(*source.model().graph, options.values.Texts(kCpuNodes), source.warnings));

    Npu::Setup setup{.generation = *kernels->generation,
                     .catalog = kernels->catalog ? &*kernels->catalog : nullptr,
                     .decodes = kNpuOnly.In(strategy->attributes),
                     .only_matmuls = OffloadsOnlyMatMuls(*strategy),
                     .max_seq_len = options.max_seq_len.value_or(kLongestPass),
                     .weight_file = WeightFileName(options.model_name),
                     .kernels = kernels};
    setup.generation.has_bias_at_32 |= kPackBias.In(strategy->attributes);
    // The default length depends on the kernels that the lowered graph needs, so Emit() settles it.
    const auto contract_for = [&](std::optional<int> layers) {
      return Contract{.strategy = strategy,
                      .device = std::make_shared<Npu>(setup, Steering{layers, pinned}),
                      .needs_usual_scale = !setup.only_matmuls,
                      .takes_int8 = false,
                      .cpu_matmuls = Contract::CpuMatMuls::kAll};
    };

    std::optional<int> layers = options.values.Integer(kNpuLayers);
    if (const std::optional<uint64_t> budget = options.values.Size(kNpuMemory)) {
      ABSL_ASSIGN_OR_RETURN(layers, FitLayers(source, options, layers, *budget, contract_for));
    }
    return contract_for(layers);
  }

  Status Emit(const Lowered& lowered, Build& build) const override {
    const auto& [source, options, contract] = lowered;
    DescribeAndJudge(lowered.graph(), DeviceIn(contract), *contract.strategy, options, build);
    return build.verdict.ok() ? LayOutFiles(source, DeviceIn(contract), options, build)
                              : OkStatus();
  }

  // A strategy that lacks a pass must not give a wrong model without a word.
  Status CheckWritten(const fs::path& folder, const Manifest& manifest) const override {
    ABSL_ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Load(folder, manifest));
    for (const auto check : kStructureChecks) {
      const CheckResult result = check(bundle);
      if (!result.failures.empty()) return CheckFailed(ToString(result.failures[0]));
    }
    return OkStatus();
  }

  TargetSummary Summarize(const Report& report) const override {
    return ryzenai::Summarize(report);
  }

  std::vector<std::string> RequiredFiles(const Manifest& manifest) const override {
    const Manifest::Options& names = manifest.options;
    return {names.model_file(), names.data_file(), WeightFileName(names.model_name),
            HeaderFileName(names.model_name)};
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    ABSL_ASSIGN_OR_RETURN(Bundle bundle, Bundle::Load(folder, manifest));
    return ArtifactOf(std::move(bundle));
  }
};

}  // namespace
}  // namespace ryzenai

const Target& RyzenAiTarget() {
  static const ryzenai::RyzenAi target;
  return target;
}

}  // namespace npuc
