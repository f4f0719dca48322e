// The target for Qualcomm's Hexagon NPU, through onnxruntime-genai and the QNN provider.

#include "frontends/chat/padding.h"
#include "passes/lower/canonical_form.h"
#include "targets/driver.h"
#include "targets/files.h"
#include "targets/longrope.h"
#include "targets/offload_summary.h"
#include "targets/qnn/bundle.h"
#include "targets/qnn/describe.h"
#include "targets/qnn/encoder.h"
#include "targets/qnn/estimate.h"
#include "targets/qnn/genai_config.h"
#include "targets/qnn/host.h"
#include "targets/qnn/htp.h"
#include "targets/qnn/integer_form.h"
#include "targets/qnn/options.h"
#include "targets/qnn/passes/passes.h"
#include "targets/qnn/provider.h"

namespace npuc {
namespace qnn {
namespace {

std::vector<StageModel> ModelsOf(const Pipeline& pipeline, const Layout& layout,
                                 const Manifest::Options& names) {
  std::vector<StageModel> models;
  for (const Stage& stage : layout.Stages(names)) {
    const int64_t length = stage.role == Function::Role::kPrefill ? layout.prefill_length : 1;
    models.push_back({stage, stage.is_for_npu() ? pipeline.Layers(stage.part, length)
                             : stage.role == Function::Role::kHead ? pipeline.Head()
                                                                   : pipeline.Embeddings()});
  }
  return models;
}

// A context and its iterator refer to the same bytes of one data file.
Status AddModels(std::span<const StageModel> models, uint64_t threshold, Build& build) {
  const Manifest::Options& names = build.manifest.options;
  FileLayout of_ends(names.data_file());
  FileLayout of_layers(LayersDataFile(names));
  for (const auto& [stage, model] : models) {
    ABSL_RETURN_IF_ERROR(
        AddModel(model, stage.file(), stage.is_for_npu() ? of_layers : of_ends, threshold, build));
  }
  build.files.push_back(std::move(of_ends));
  build.files.push_back(std::move(of_layers));
  return OkStatus();
}

Status AddConfigs(Source& source, std::span<const StageModel> models, const Layout& layout,
                  Build& build) {
  const Graph& graph = *source.model().graph;
  const int64_t vocabulary = graph.outputs()[0]->type.dim(2).size();
  const int64_t length = build.manifest.options.max_seq_len;
  ABSL_RETURN_IF_ERROR(CheckStatesFitRuntime(graph));
  const DecoderSizes sizes = build.report.architecture.value_or(DecoderSizes());
  const auto describe = [&](Json& config) {
    config["model"]["vocab_size"] = vocabulary;
    config["model"]["decoder"] = {{"num_attention_heads", sizes.heads},
                                  {"hidden_size", sizes.hidden}};
    DescribePipeline(models, layout, length, config);
    DescribeStates(graph, config["model"]["decoder"]);
  };
  if (!source.genai_config) source.genai_config = R"({"model": {}})";
  if (layout.has_fused_attention()) {
    const Json affinity = {{"op_type", {{op::Gqa::kInfo.name.type, "HTP"}}}};
    build.files.push_back(FileLayout::OfBytes(std::string(kAffinityFile), DumpJson(affinity)));
  }
  // A pipeline ends a prompt at the first pad id, and a question may spell any token.
  return AddGenaiFiles(
      source,
      {.model_file = "", .max_seq_len = length, .add_provider = describe, .pad_id = kUnusedPadId},
      build);
}

void WarnOfLayout(const Layout& layout, std::vector<std::string>& warnings) {
  if (!layout.has_fused_attention() || layout.is_prepared) return;
  warnings.push_back(
      StrCat("with --attention fused, the bundle loads only while its own folder is the working "
             "directory, where the provider looks for ",
             kAffinityFile, "; --qnn-provider lifts that"));
  warnings.emplace_back("with --attention fused, a provider before 2.6 runs attention on the CPU");
}

// The compiler's schedule depends on the whole graph, and attention on the CPU ends one. So where
// it can, the layer goes from its own attention to the next.
LayerNodes MiddleLayer(const Lowered& lowered, const Pipeline& pipeline) {
  LayerNodes layer{(lowered.layers().repeated - 1) / 2};
  const std::vector<Node*> nodes = lowered.graph().nodes();
  const auto attention_of = [&](int index) {
    return std::ranges::find_if(
        nodes, [&](const Node* node) { return As<op::Gqa>(node) && node->origin.layer == index; });
  };
  const auto own = attention_of(layer.index);
  const auto next = attention_of(layer.index + 1);
  const bool is_shifted =
      own < next && next != nodes.end() && pipeline.PartOf(**own) == pipeline.PartOf(**next);
  for (const Node* node : is_shifted ? std::span(own, next) : std::span(nodes)) {
    if (pipeline.PartOf(*node) < 0 || (!is_shifted && node->origin.layer != layer.index)) continue;
    layer.part = pipeline.PartOf(*node);
    layer.names.insert(node->name);
  }
  return layer;
}

bool WantsIntegers(const BuildOptions& options) {
  return options.values.Text(kActivationType) == "uint16";
}

Status CheckIntegerOptions(const BuildOptions& options) {
  if (!options.may_run_model)
    return BadInput(
        "--activations uint16 takes its ranges from a run of the model, so leave out "
        "--no-calibrate");
  // Larger blocks would lose a third more, and be only 3% quicker.
  if (options.quantization.block_size != 0 || options.max_size)
    return BadInput("--activations uint16 has blocks of 16, so leave out ",
                    options.max_size ? "--max-size" : "--block-size");
  return OkStatus();
}

class Qnn final : public Target {
 public:
  const TargetInfo& info() const override {
    static const TargetInfo info{.name = "qnn",
                                 .alias = "qualcomm",
                                 .maker = "Qualcomm",
                                 .laptops = "Qualcomm Snapdragon X",
                                 .runtime = "onnxruntime-genai with the QNN provider",
                                 .encoder_runtime = "ONNX Runtime with the QNN provider",
                                 .foundry_variant = "qnn-npu",
                                 .heading = "QUALCOMM (--target qnn)",
                                 .options = {kPrefillLength, kChip, kParts, kAttention,
                                             kActivationType, kProvider, kShareBinaries},
                                 .opening_check = "pipeline"};
    return info;
  }

  std::optional<HostNpu> FindNpu(const Hardware& hardware) const override {
    return qnn::FindNpu(hardware);
  }
  std::vector<Software> FindSoftware() const override { return {FindInstalledProvider()}; }

  Status CheckOptions(const BuildOptions& options) const override {
    ABSL_RETURN_IF_ERROR(FindProvider(options.values).status());
    if (options.values.Has(kShareBinaries) && !options.values.Has(kProvider))
      return BadInput(kShareBinaries.flag, " is for the binaries that ", kProvider.flag,
                      " prepares");
    return WantsIntegers(options) ? CheckIntegerOptions(options) : OkStatus();
  }

  const Backend& ForEncoders() const override { return Encoders(); }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    const int64_t wanted = CanonicalLength(source, options);
    int64_t prefill = *options.values.Integer(kPrefillLength);
    if (!options.values.Has(kPrefillLength) && wanted < 2 * prefill) {
      prefill = std::max(wanted / 2, kPrefillLength.least);
      source.warnings.push_back(StrCat("for ", wanted, " tokens, the prefill length is ", prefill));
    }
    if (WantsIntegers(options) && prefill == kMiscomputedLength) {
      prefill = wanted >= 4 * prefill && wanted % (2 * prefill) == 0 ? 2 * prefill : prefill / 2;
      source.warnings.push_back(
          StrCat("the prefill length is ", prefill,
                 ", since Qualcomm's compiler gets integer matmuls wrong for ", kMiscomputedLength,
                 " tokens"));
    }
    const int64_t longest = RoundToPrefillMultiple(wanted, prefill, source, options);
    if (longest < 2 * prefill) {
      return BadInput("a prompt is padded to the prefill length of ", prefill,
                      ", which leaves no room for an answer within ", wanted,
                      " tokens; give a --max-seq-len of at least twice the --prefill-length");
    }
    const std::string attention = options.values.Text(kAttention);
    std::vector passes = {kFixCaches,   kRecurrences, kNorms,  kRotation,
                          kActivations, kGelu,        kMatMuls};
    if (WantsIntegers(options)) passes.insert(passes.begin(), kPairs);
    if (attention == "cpu") passes.push_back(kFp16Caches);
    if (attention == "plain") passes.push_back(kPlainAttention);
    passes.emplace_back("remove_dangling_nodes");
    if (WantsIntegers(options)) passes.push_back(kFp16Layers);
    return Contract{.form = Contract::Form::kCanonical,
                    .passes = std::move(passes),
                    .device = std::make_shared<Htp>(attention != "cpu"),
                    .max_seq_len = longest,
                    .prefill_length = prefill,
                    .needs_symmetric_blocks = WantsIntegers(options),
                    .has_integer_matmuls = WantsIntegers(options),
                    .cpu_matmuls = Contract::CpuMatMuls::kHead};
  }

  Status Emit(const Lowered& lowered, Build& build) const override {
    const auto& [source, options, contract] = lowered;
    ABSL_ASSIGN_OR_RETURN(const fs::path provider, FindProvider(options.values));
    ABSL_ASSIGN_OR_RETURN(const Pipeline pipeline, Pipeline::Cut(source.model(), *contract.device,
                                                                 options.values.Integer(kParts)));
    const Layout layout{.chip = options.values.Text(kChip),
                        .attention = options.values.Text(kAttention),
                        .prefill_length = contract.prefill_length,
                        .parts = pipeline.parts(),
                        .is_prepared = !provider.empty(),
                        .shares_binaries = options.values.Has(kShareBinaries),
                        .activations = options.values.Text(kActivationType)};
    layout.AddTo(build.manifest);
    WarnOfLayout(layout, build.report.warnings);
    DescribeLowered(lowered.graph(), pipeline, lowered.layers(), layout, build);
    if (build.report.offload.matmul_weight_percent == 0)
      build.verdict = NothingOffloaded(lowered.graph(), build.report);

    const std::vector<StageModel> models = ModelsOf(pipeline, layout, build.manifest.options);
    ABSL_RETURN_IF_ERROR(AddModels(models, options.data_threshold, build));
    ABSL_RETURN_IF_ERROR(AddConfigs(source, models, layout, build));
    if (layout.is_prepared) {
      build.derive = [provider, layout, names = build.manifest.options,
                      layer = MiddleLayer(lowered, pipeline)](
                         const fs::path& folder) -> StatusOr<Build::Derived> {
        const std::vector<Stage> stages = layout.Stages(names);
        ABSL_ASSIGN_OR_RETURN(std::vector<std::string> files,
                              Prepare(provider, folder, layout, stages));
        return Build::Derived{std::move(files),
                              {DescribeEstimate(provider, folder, layout, stages, layer)}};
      };
    }
    return OkStatus();
  }

  TargetSummary Summarize(const Report& report) const override { return qnn::Summarize(report); }

  std::vector<std::string> RequiredFiles(const Manifest& manifest) const override {
    std::vector<std::string> files = {std::string(kGenaiConfigFile), manifest.options.data_file(),
                                      LayersDataFile(manifest.options)};
    const StatusOr<Layout> layout = Layout::Of(manifest);
    if (!layout.ok()) return files;
    for (const Stage& stage : layout->Stages(manifest.options)) {
      files.push_back(stage.file());
      if (stage.is_for_npu() && layout->is_prepared) files.push_back(stage.prepared_file());
    }
    if (layout->has_fused_attention()) files.emplace_back(kAffinityFile);
    return files;
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    ABSL_ASSIGN_OR_RETURN(Bundle bundle, Bundle::Load(folder, manifest));
    return std::make_unique<Bundle>(std::move(bundle));
  }
};

}  // namespace
}  // namespace qnn

const Target& QnnTarget() {
  static const qnn::Qnn target;
  return target;
}

}  // namespace npuc
