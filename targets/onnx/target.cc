// The decoder graph as it is, for stock ONNX Runtime and onnxruntime-genai.

#include "exec/accuracy.h"
#include "ir/extract.h"
#include "support/paths.h"
#include "support/text.h"
#include "targets/driver.h"
#include "targets/encoder.h"
#include "targets/files.h"
#include "targets/longrope.h"
#include "targets/narrow_storage.h"

namespace npuc {
namespace {

class StockComparison final : public Comparison {
 public:
  StockComparison(const fs::path& file, const Manifest& manifest, const Model& model)
      : file_(file), manifest_(manifest), model_(model) {}

  StatusOr<std::optional<Restored>> Restore(const Model& exact, const CompareOptions& options,
                                            Validation& validation) override {
    return RestoreWeights(model_, ReadStockWeights(*model_.graph, *exact.graph), exact, manifest_,
                          options, validation);
  }

  // The file must load as it is, but runs in fp32 so that the tolerance can be tight.
  StatusOr<std::optional<BundleRun>> RunBundle(Reference& /*reference*/, const Trial& trial,
                                               Validation& /*validation*/) override {
    const auto& [source, prompt, options] = trial;
    ABSL_RETURN_IF_ERROR(Session::CheckOpens(file_, {.threads = options.threads}));
    ABSL_ASSIGN_OR_RETURN(Trace actual, Run(CopyInFp32(model_), prompt, options.ForBundle()));
    return BundleRun{std::move(actual),
                     ResultNames(*source.graph),
                     {.tolerance = options.max_error.value_or(Fp32Tolerance(*source.graph))}};
  }

 private:
  const fs::path& file_;
  const Manifest& manifest_;
  const Model& model_;
};

class StockArtifact final : public DecoderArtifact {
 public:
  StockArtifact(fs::path file, Manifest manifest, Model model)
      : file_(std::move(file)), manifest_(std::move(manifest)), model_(std::move(model)) {}

  // Loading the model has checked all that there is.
  StatusOr<bool> CheckStructure(const OptionValues& /*options*/,
                                Validation& /*validation*/) const override {
    return true;
  }

  std::unique_ptr<Comparison> StartComparison() const override {
    return std::make_unique<StockComparison>(file_, manifest_, model_);
  }

  StatusOr<Executable> ToExecutable(LogitRows /*rows*/, int threads) const override {
    const Manifest::Options& built = manifest_.options;
    ABSL_ASSIGN_OR_RETURN(Executable executable,
                          Executable::OfDecoder(Clone(model_), {.threads = threads}));
    executable.rope_switch = built.rope_switch;
    // The default --max-seq-len only sizes the cache that onnxruntime-genai starts with.
    if (built.max_seq_len == kLongestByDefault && built.rotary_rows == 0)
      executable.context_length = built.positions;
    return executable;
  }

  Inventory Describe(const Report& /*report*/) const override {
    return Inventory::Of(*model_.graph);
  }

  NamedTensors Constants() const override { return ConstantsOf(*model_.graph); }

 private:
  fs::path file_;
  Manifest manifest_;
  Model model_;
};

class StockEncoders final : public OnnxEncoderBackend {
  std::string_view Form() const override { return "one graph with open shapes, for ONNX Runtime"; }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    return ContractFor(source, options, /*pads=*/false);
  }

  Status Emit(const Lowered& lowered, Build& build) const override {
    return EmitModel(lowered, Device::kCpu, build);
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    return OnnxEncoderArtifact::Open(folder, manifest, /*has_fixed_shapes=*/false);
  }
};

class StockOnnx final : public Target {
 public:
  const TargetInfo& info() const override {
    static const TargetInfo info{.name = "onnx",
                                 .alias = "cpu",
                                 .laptops = "any CPU",
                                 .runtime = "ONNX Runtime and onnxruntime-genai",
                                 .encoder_runtime = "ONNX Runtime",
                                 .foundry_variant = "generic-cpu"};
    return info;
  }

  const Backend& ForEncoders() const override { return encoders_; }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    ABSL_RETURN_IF_ERROR(FitContextToRopeSwitch(source, options));
    return Contract{.max_seq_len = options.max_seq_len.value_or(
                        std::min(SourceContextLength(source, options), kLongestByDefault)),
                    .cpu_matmuls = Contract::CpuMatMuls::kAll};
  }

  Status Emit(const Lowered& lowered, Build& build) const override {
    build.CountGraph(lowered.graph());
    build.Account(lowered.graph(), lowered.layers());
    WeightCounter counter;
    for (const Node* node : lowered.graph().nodes())
      build.report.memory.cpu_weight_bytes += counter.CountReadBy(*node);

    const Manifest::Options& names = build.manifest.options;
    FileLayout data(names.data_file());
    ABSL_RETURN_IF_ERROR(AddModel(lowered.source.model(), names.model_file(), data,
                                  lowered.options.data_threshold, build));
    build.files.push_back(std::move(data));
    return AddGenaiFiles(lowered.source, {names.model_file(), names.max_seq_len}, build);
  }

  TargetSummary Summarize(const Report& report) const override {
    const Memory& memory = report.memory;
    return {.headline = {StrCat("for ONNX Runtime, with no NPU: weights ",
                                FormatBytes(memory.cpu_weight_bytes), " in memory; KV cache ",
                                FormatBytes(memory.kv_cache_bytes), " for ", report.max_seq_len,
                                " tokens")}};
  }

  std::vector<std::string> RequiredFiles(const Manifest& manifest) const override {
    return {manifest.options.model_file(), manifest.options.data_file()};
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    ABSL_ASSIGN_OR_RETURN(fs::path file, ResolveInside(folder, manifest.options.model_file()));
    ABSL_ASSIGN_OR_RETURN(Model model, LoadBundledOnnx(file));
    return std::make_unique<StockArtifact>(std::move(file), manifest, std::move(model));
  }

 private:
  StockEncoders encoders_;
};

}  // namespace

const Target& StockOnnxTarget() {
  static const StockOnnx target;
  return target;
}

}  // namespace npuc
