#include "targets/driver.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>

#include "calibrate/calibrate.h"
#include "calibrate/profile.h"
#include "calibrate/ranges.h"
#include "ir/builder.h"
#include "ir/extract.h"
#include "ir/gelu_experts.h"
#include "ir/ops/quantized.h"
#include "ir/verifier.h"
#include "passes/lower/canonical_form.h"
#include "passes/utils/cache_lengths.h"
#include "passes/utils/experts.h"
#include "passes/utils/rotary_rows.h"
#include "weights/quantize/int8_rows.h"
#include "weights/quantize/lpbq.h"

namespace npuc {
namespace {

// Verifies and describes the graph at the moment when the prepare passes are done with it.
class DecoderGraphHook final : public PassHook {
 public:
  DecoderGraphHook(Compilation& compilation, std::optional<int64_t> max_seq_len, Build& build)
      : compilation_(compilation),
        max_seq_len_(max_seq_len),
        report_(build.report),
        recorded_(build.manifest.options) {}

  Status BeforePass(const Pass& pass, Position /*position*/) override {
    return pass.stage == Stage::kPrepare ? OkStatus() : Visit();
  }

  Status Visit() {
    if (std::exchange(is_done_, true)) return OkStatus();
    Model& model = compilation_.model();
    const Contract& contract = compilation_.contract;
    ABSL_RETURN_IF_ERROR(Within(VerifyDecoderGraph(model), "the decoder graph is not valid"));
    ABSL_RETURN_IF_ERROR(CheckCacheLengths(model));
    // The canonical form cuts the rotary tables itself, and to the very length.
    if (max_seq_len_ && contract.form == Contract::Form::kDecoderGraph) FitRotaryTables();
    report_.decoder_graph = SketchOf(*model.graph);
    report_.architecture =
        SizesOf(*model.graph, compilation_.device().layers(), compilation_.positions);
    report_.memory.kv_cache_bytes =
        StateBytes(*model.graph, contract.max_seq_len, contract.cache_type);
    report_.memory.fixed_state_bytes = StateBytes(*model.graph, 0);
    if (contract.form != Contract::Form::kCanonical && !contract.takes_scaled_attention)
      ExpandLayers(model);
    return OkStatus();
  }

 private:
  // A runtime may pad a prompt to a power of two, and short tables would save next to nothing.
  void FitRotaryTables() {
    constexpr int64_t kFewestRows = 512;
    const auto rows =
        static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(*max_seq_len_, kFewestRows)));
    if (!ShortenRotaryTables(*compilation_.model().graph, rows)) return;
    recorded_.rotary_rows = rows;
    const std::string remark =
        StrCat("for this --max-seq-len, the rotary tables are cut to ", rows, " positions");
    compilation_.warnings.push_back(remark);
    compilation_.remarks.insert(remark);
  }

  Compilation& compilation_;
  std::optional<int64_t> max_seq_len_;
  Report& report_;
  Manifest::Options& recorded_;
  bool is_done_ = false;
};

using NodeNames = absl::flat_hash_set<std::string>;

// The MatMulNBits that an exporter wrote, with an accuracy_level of its own choosing.
NodeNames ExportedMatMuls(const Graph& graph) {
  NodeNames names;
  for (const Node* node : graph.nodes()) {
    if (As<op::MatMulNBits>(node)) names.insert(node->name);
  }
  return names;
}

// ONNX Runtime is quick only if it may round a MatMulNBits's input to 8 bits. Otherwise it turns
// the whole matrix into floats for each token, which takes 25 times as long for int8 weights.
void SetAccuracyLevels(Compilation& compilation, NodeNames exported) {
  using CpuMatMuls = Contract::CpuMatMuls;
  constexpr int kInt8Arithmetic = 4;
  const CpuMatMuls on_cpu = compilation.contract.cpu_matmuls;
  for (const QuantizedWeights& each : compilation.quantized) exported.erase(each.node);
  const auto is_exported = [&](const std::string& name) { return exported.contains(name); };
  for (Node* node : compilation.model().graph->nodes()) {
    const bool is_on_cpu =
        on_cpu == CpuMatMuls::kAll ||
        (on_cpu == CpuMatMuls::kHead && compilation.device().layers().IsHead(node->origin.layer));
    if (is_on_cpu && As<op::MatMulNBits>(node) &&
        std::ranges::none_of(node->origin.source_nodes, is_exported))
      node->attributes.Set("accuracy_level", kInt8Arithmetic);
  }
}

StatusOr<Strategy> StrategyFor(const Contract& contract, const BuildOptions& options) {
  if (contract.strategy) return *contract.strategy;
  ABSL_ASSIGN_OR_RETURN(Strategy strategy, LoadPreparePipeline(options.strategy));

  std::vector<std::string_view> names = contract.passes;
  if (!names.empty() && !options.strategy.stop_after.empty()) {
    return BadInput("--target ", options.target, " needs all its passes",
                    contract.form == Contract::Form::kCanonical
                        ? "; use --stop-after with --target onnx, or --dump-ir"
                        : " for an encoder; use --dump-ir");
  }
  // npuc builds an encoder's graph itself, and no target wants the decoders' fused forms in it.
  if (contract.form == Contract::Form::kEncoderGraph)
    std::erase_if(strategy.steps,
                  [](const Strategy::Step& step) { return step.pass->name.starts_with("raise_"); });
  if (contract.form == Contract::Form::kCanonical)
    names.insert(names.begin(), std::begin(kCanonicalizingPasses), std::end(kCanonicalizingPasses));
  for (const std::string_view name : names)
    strategy.steps.push_back({&RegisteredPasses().find(name)->second, strategy.attributes});
  return strategy;
}

// A target with a format of its own takes the head's and the table's flags itself. It leaves the
// quantize pass the matrices only for a thorough calibration.
QuantizationOptions ChooseForOwnFormat(const BuildOptions& options, Compilation& compilation) {
  const Contract& contract = compilation.contract;
  std::vector<std::string_view> unused = options.quantization.ChangedFlags();
  for (const char* flag : {"--quantize", "--head", "--embedding"}) std::erase(unused, flag);
  for (const std::string_view flag : unused) {
    compilation.warnings.push_back(StrCat(flag, " has no effect with --target ", options.target,
                                          ", where ", contract.own_weights_flag,
                                          " sets the weights' size"));
  }
  if (contract.is_channel_wise)
    return {.head = options.quantization.head == "int4" ? "int4" : "float", .embedding = "float"};
  if (options.calibration) {
    compilation.warnings.push_back(StrCat("--calibrate has no effect with --target ",
                                          options.target, " but for ", contract.own_weights_flag,
                                          " 4"));
  }
  return {.quantize = "none"};
}

// 4 bits would change which texts are nearest, and a head is too small to gain from rounding.
Status ChooseEncoderDefaults(const BuildOptions& options, Compilation& compilation) {
  QuantizationOptions& chosen = compilation.quantization;
  const bool takes_rounded = compilation.contract.takes_int8;
  if (!options.values.Has({.flag = "--quantize"}))
    chosen.quantize = takes_rounded ? "int8" : "none";
  if (!takes_rounded && (chosen.rounds_floats() || chosen.embedding.starts_with("int")))
    return BadInput(
        "this target takes an encoder only with float weights, which its provider rounds");
  if (!chosen.rounds_floats()) return OkStatus();
  if (chosen.head.empty()) chosen.head = "float";
  // On larger blocks, OpenVINO's CPU plugin rounds the activations too, which triples the loss.
  if (chosen.block_size == 0)
    chosen.block_size = chosen.quantize == "int8" ? kSmallestInt8Block : 32;
  return OkStatus();
}

// Settles the user's choice of weight formats with what the target takes.
Status ChooseWeights(const Source& source, const BuildOptions& options, Compilation& compilation) {
  QuantizationOptions& chosen = compilation.quantization = options.quantization;
  if (!compilation.contract.own_weights_flag.empty()) {
    chosen = ChooseForOwnFormat(options, compilation);
    if (!chosen.rounds_floats()) return OkStatus();
  }
  if (source.encoder) ABSL_RETURN_IF_ERROR(ChooseEncoderDefaults(options, compilation));
  if (!chosen.rounds_floats() && !chosen.requantize && (chosen.symmetric || options.calibration))
    return BadInput("--quantize none makes no blocks, so --calibrate and --symmetric do not apply");
  if (!chosen.rounds_floats() && chosen.head.starts_with("int"))
    return BadInput("--quantize none keeps the matrices, and --head ", chosen.head, " changes one");
  chosen.symmetric |= compilation.contract.needs_symmetric_blocks;
  if (compilation.contract.has_integer_matmuls) chosen.block_size = kLpbqBlock;
  if (!options.calibration) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(Calibrator calibrator,
                        MakeCalibrator(source, *options.calibration, compilation.positions));
  if (!options.is_dry_run) compilation.calibrator = std::move(calibrator);
  return OkStatus();
}

void FitExperts(Compilation& compilation) {
  const Graph& graph = *compilation.model().graph;
  ExpertForm& form = compilation.changes.experts;
  if (compilation.contract.needs_channel_wise_experts && HasExperts(graph)) {
    form = ExpertForm::kChannelWise;
  } else if (HasGeluExperts(graph)) {
    form = compilation.quantization.rounds_floats() ? ExpertForm::kQuickGelu : ExpertForm::kScanned;
  }
  RestateExperts(form, compilation.model());
  if (form != ExpertForm::kQuickGelu) return;
  const std::string remark =
      "this runtime's experts have no Gelu, so they gate with x * sigmoid(1.702 x), which is "
      "within 0.021 of it";
  compilation.warnings.push_back(remark);
  compilation.remarks.insert(remark);
}

void RecordPasses(const Strategy& strategy, SourceChanges& changes) {
  const Strategy whole = *LoadPreparePipeline({});
  for (const Strategy::Step& step : whole.steps) {
    if (!step.pass->is_lossy && !strategy.Runs(step.pass->name))
      changes.skipped.push_back(step.pass->name);
  }
  changes.has_own_passes = std::ranges::any_of(
      strategy.steps, [](const Strategy::Step& step) { return step.pass->stage == Stage::kOwn; });
}

void RecordResults(const Compilation& compilation, Build& build) {
  const Contract& contract = compilation.contract;
  Manifest::Options& recorded = build.manifest.options;
  Report& report = build.report;
  recorded.positions = compilation.positions;
  recorded.quantization = compilation.quantization;
  if (compilation.quantized.empty()) recorded.quantization.block_size = 0;
  if (!compilation.changes.rounds_embedding) recorded.quantization.embedding.clear();
  recorded.changes = compilation.changes;
  recorded.calibration = compilation.calibration;
  recorded.channel_wise = report.is_channel_wise = contract.is_channel_wise;
  recorded.max_seq_len = report.max_seq_len = contract.max_seq_len;
  report.block_size = recorded.quantization.block_size;
  report.quantized = compilation.quantized;
  report.warnings = compilation.warnings;
  report.remarks = compilation.remarks;
  if (!contract.cache_type)
    report.memory.kv_cache_bytes = StateBytes(*compilation.model().graph, contract.max_seq_len);
  if (contract.form != Contract::Form::kDecoderGraph) recorded.rotary_rows = contract.max_seq_len;
  if (!contract.computes_in_fp16()) return;
  report.AddRemark(
      "the NPU computes in fp16; validate --against checks that the model's values fit");
}

StatusOr<Build> LowerAndEmit(const Backend& target, Source& source, const BuildOptions& options,
                             std::span<PassHook* const> hooks) {
  ABSL_ASSIGN_OR_RETURN(const Contract contract, target.Wants(source, options));
  ABSL_ASSIGN_OR_RETURN(Build build, Lower(source.module, source, options, contract, hooks));
  ABSL_RETURN_IF_ERROR(target.Emit({source, options, contract}, build));
  return build;
}

}  // namespace

Status CheckBuildOptions(const Target& target, const BuildOptions& options) {
  ABSL_RETURN_IF_ERROR(target.CheckOptions(options));
  return target.info().default_strategy.empty() ? LoadPreparePipeline(options.strategy).status()
                                                : OkStatus();
}

StatusOr<Build> PlanBuild(const Target& target, Source& source, const BuildOptions& options,
                          std::span<PassHook* const> hooks) {
  if (source.context_length && options.max_seq_len > source.context_length) {
    return BadInput("--max-seq-len ", *options.max_seq_len, " is beyond the model's context of ",
                    *source.context_length);
  }
  if (source.encoder) {
    if (!options.strategy.name.empty() || !options.strategy.attributes.empty())
      source.warnings.push_back(StrCat("a strategy has no effect on ", source.encoder->kind()));
    BuildOptions own = options;
    own.strategy.name.clear();
    own.strategy.attributes.clear();
    own.may_run_model = false;
    return LowerAndEmit(target.ForEncoders(), source, own, hooks);
  }
  if (target.info().default_strategy.empty()) {
    ABSL_RETURN_IF_ERROR(CheckBuildOptions(target, options));
    if (!options.strategy.name.empty())
      source.warnings.emplace_back("this target runs only the prepare passes of a --strategy");
    if (!options.strategy.attributes.empty())
      source.warnings.emplace_back("--attributes has no effect on this target");
  }
  const Option* fallback = target.FallbackFor(options.values);
  if (!fallback) return LowerAndEmit(target, source, options, hooks);

  Module original(Clone(source.model()));
  std::vector<std::string> warnings = source.warnings;
  StatusOr<Build> build = LowerAndEmit(target, source, options, hooks);
  if (!absl::IsInvalidArgument(build.status())) return build;
  source.module = std::move(original);
  source.warnings = std::move(warnings);
  source.warnings.push_back(
      StrCat("the bundle has the slower form of ", fallback->flag, ": ", build.status().message()));
  BuildOptions second = options;
  second.values.Add(fallback->flag, "true");
  return LowerAndEmit(target, source, second, hooks);
}

StatusOr<Build> Lower(Module& module, const Source& source, const BuildOptions& options,
                      const Contract& contract, std::span<PassHook* const> hooks) {
  Compilation compilation{module, contract, SourceContextLength(source, options)};
  if (contract.form == Contract::Form::kCanonical && !source.context_length)
    compilation.positions = std::max(compilation.positions, contract.max_seq_len);
  compilation.reads_matrices = !options.is_dry_run;
  if (options.may_run_model && !options.is_dry_run)
    compilation.profiler = MakeProfiler(source, compilation.positions, options.threads);
  if (contract.has_integer_matmuls && !options.is_dry_run)
    compilation.measure_ranges =
        MakeRangeMeter(source, options.calibration, contract.max_seq_len, options.threads);
  ABSL_RETURN_IF_ERROR(ChooseWeights(source, options, compilation));
  ABSL_ASSIGN_OR_RETURN(const Strategy strategy, StrategyFor(contract, options));
  RecordPasses(strategy, compilation.changes);

  Graph& graph = *module.main().graph;
  Build build;
  build.report.before = TakeCensus(graph);
  if (contract.strategy || !options.strategy.name.empty()) build.manifest.strategy = strategy.name;
  build.manifest.options.model_name = options.model_name;
  build.manifest.options.data_extension = options.data_extension;
  if (contract.form == Contract::Form::kDecoderGraph)
    build.manifest.options.rope_switch = source.rope_switch.value_or(0);
  compilation.device().set_layers(AssignLayers(graph));
  FitExperts(compilation);
  NodeNames exported = source.is_own_graph ? NodeNames() : ExportedMatMuls(graph);

  DecoderGraphHook decoder_graph(compilation, options.max_seq_len, build);
  std::vector<PassHook*> all_hooks = {&decoder_graph};
  all_hooks.insert(all_hooks.end(), hooks.begin(), hooks.end());
  ABSL_ASSIGN_OR_RETURN(build.report.passes, RunPasses(strategy.steps, compilation, all_hooks));
  ABSL_RETURN_IF_ERROR(
      Within(Verify(module.main()), "the passes left a broken graph; --verify-each names which"));
  ABSL_RETURN_IF_ERROR(decoder_graph.Visit());
  if (compilation.quantization.rounds_floats()) SetAccuracyLevels(compilation, std::move(exported));

  if (options.quantization.embedding.starts_with("int") && contract.own_weights_flag.empty() &&
      !strategy.Runs("quantize_embedding"))
    compilation.warnings.emplace_back("--embedding has no effect without quantize_embedding");
  if (options.calibration && contract.own_weights_flag.empty() &&
      std::ranges::all_of(compilation.quantized, &QuantizedWeights::is_int8))
    compilation.warnings.emplace_back(
        "--calibrate has no effect, since no matrix gets 4 bits here");
  RecordResults(compilation, build);
  build.report.encoder = build.manifest.encoder = source.encoder;
  if (source.sizes) build.report.architecture = source.sizes;
  return build;
}

int64_t SourceContextLength(const Source& source, const BuildOptions& options) {
  return source.context_length.value_or(
      options.max_seq_len.value_or(std::min(kLongestByDefault, source.rotary_rows)));
}

int64_t RoundToPrefillMultiple(int64_t length, int64_t prefill, Source& source,
                               const BuildOptions& options, int64_t limit) {
  const int64_t above = RoundUp(length, prefill);
  if (above == length) return length;
  const bool fits =
      options.max_seq_len && above <= std::min(source.context_length.value_or(limit), limit);
  const int64_t rounded = fits ? above : above - prefill;
  source.warnings.push_back(StrCat("the cache holds ", rounded, " tokens, not ", length,
                                   ", since it must be a multiple of --prefill-length"));
  return rounded;
}

}  // namespace npuc
