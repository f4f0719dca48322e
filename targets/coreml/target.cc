// The target for Apple's Core ML.

#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "passes/utils/matrices.h"
#include "passes/utils/tables.h"
#include "support/markup.h"
#include "support/text.h"
#include "targets/coreml/checks/compare.h"
#include "targets/coreml/checks/host.h"
#include "targets/coreml/checks/state.h"
#include "targets/coreml/emit.h"
#include "targets/coreml/encoder/backend.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/neural_engine.h"
#include "targets/coreml/options.h"
#include "targets/coreml/package_files.h"
#include "targets/coreml/passes/passes.h"
#include "targets/coreml/stateful/meta.h"
#include "targets/driver.h"
#include "targets/longrope.h"

namespace npuc {
namespace coreml {
namespace {

// A compressed matrix's first operand has one element for each weight. Its other operands are
// palettes, scales or offsets.
bool HoldsParameters(const Value& constant) {
  return std::ranges::none_of(
      constant.uses(), [](const Use& use) { return mil::IsConstexpr(*use.node) && use.slot > 0; });
}

class CoreMlArtifact final : public DecoderArtifact {
 public:
  CoreMlArtifact(fs::path folder, Manifest manifest, Packages packages)
      : folder_(std::move(folder)),
        manifest_(std::move(manifest)),
        packages_(std::move(packages)) {}

  StatusOr<bool> CheckStructure(const OptionValues& /*options*/,
                                Validation& validation) const override {
    validation.checks.push_back(packages_.Summary());
    if (!packages_.is_stateful()) return true;
    validation.checks.push_back(CheckMeta(folder_, manifest_, packages_));
    return validation.checks.emplace_back(CheckState(packages_)).failures.empty();
  }

  std::unique_ptr<Comparison> StartComparison() const override {
    return ComparisonOf(packages_, manifest_);
  }

  StatusOr<Executable> ToExecutable(LogitRows /*rows*/, int threads) const override {
    return ExecutableOf(packages_, threads);
  }

  Inventory Describe(const Report& /*report*/) const override {
    Inventory inventory = Inventory::Of(Graph());
    const auto add = [&](const std::string& name, const Tensor& data, bool has_parameters) {
      inventory.items.push_back({{name, std::string(Name(data.dtype())), data.dims(), data},
                                 has_parameters ? data.element_count() : 0});
    };
    for (const Model& program : packages_.programs) {
      for (const Value* constant : program.graph->initializers())
        add(constant->name(), *constant->initializer(), HoldsParameters(*constant));
    }
    if (const std::optional<Int8Rows>& table = packages_.int8_embeddings) {
      add(manifest_.partitions[0].file, table->values, true);
      add(manifest_.partitions[0].file + " scales", table->scales, false);
    } else if (packages_.embeddings) {
      add(packages_.is_stateful() ? manifest_.partitions[0].file
                                  : EmbeddingFileName(manifest_.options.model_name),
          *packages_.embeddings, true);
    }
    return inventory;
  }

  NamedTensors Constants() const override {
    NamedTensors constants;
    std::set<std::string> seen;
    for (const Model& program : packages_.programs) {
      for (const Value* constant : program.graph->initializers()) {
        if (seen.insert(constant->name()).second)
          constants.emplace_back(constant->name(), *constant->initializer());
      }
    }
    if (packages_.is_stateful()) constants.emplace_back("embeddings", *packages_.embeddings);
    return constants;
  }

 private:
  fs::path folder_;
  Manifest manifest_;
  Packages packages_;
};

int HeadBits(const BuildOptions& options) {
  const std::string& head = options.quantization.head;
  if (head.empty()) return PaletteBits(options) > 0 ? 8 : 0;
  return head == "float" ? 0 : head == "int8" ? 8 : 4;
}

// The stateless form's host reads a file of fp16 itself.
bool RoundsTable(Source& source, const BuildOptions& options, bool is_stateful) {
  const Graph& graph = *source.model().graph;
  const std::string& format = options.quantization.embedding;
  const auto has_table = [](const Node* node) { return TokenTableOf(*node).has_value(); };
  const bool can_round = is_stateful && std::ranges::any_of(graph.nodes(), has_table);
  if (format.empty()) return can_round && PaletteBits(options) > 0 && IsFloatSource(graph);
  if (format == "int4" || (format == "int8" && !can_round)) {
    source.warnings.push_back(StrCat("--embedding ", format,
                                     " has no effect with --target coreml, where only the stateful "
                                     "form rounds a float table, to int8"));
  }
  return can_round && format != "float";
}

class CoreMl final : public Target {
 public:
  const TargetInfo& info() const override {
    static const TargetInfo info{
        .name = "coreml",
        .alias = "apple",
        .maker = "Apple",
        .laptops = "Macs with Apple silicon",
        .runtime = "Core ML, of macOS 15 and iOS 18",
        .encoder_runtime = "Core ML, of macOS 15 and iOS 18",
        .heading = "APPLE (--target coreml)",
        .options = {kStateful, kStateless, kPrefillLength, kPalettize, kPaletteGroup, kChunks},
        .opening_check = "program"};
    return info;
  }

  // Every Mac with Apple silicon has a Neural Engine.
  std::optional<HostNpu> FindNpu(const Hardware& hardware) const override {
    std::string_view chip = hardware.processor;
    if (hardware.system != Hardware::System::kMacOs || !absl::ConsumePrefix(&chip, "Apple "))
      return std::nullopt;
    const fs::path script = InstalledPath("share/npuc/examples/coreml_chat.py");
    return HostNpu{.chip = std::string(chip),
                   .obstacle = StrCat("npuc has no adapter for Core ML; on macOS 15 or later, pip "
                                      "install coremltools transformers, and run python ",
                                      ShellWord(PathText(script)), " DIR QUESTION")};
  }

  Status CheckOptions(const BuildOptions& options) const override {
    if (!options.quantization.rounds_floats() && PaletteBits(options) > 0)
      return BadInput("--quantize none keeps the weights, and --palettize changes them");
    if (HeadBits(options) > 0 && PaletteBits(options) == 0)
      return BadInput("--head ", options.quantization.head,
                      " needs palettes, and this build makes none");
    if (options.values.Has(kPaletteGroup) && PaletteBits(options) == 0)
      return BadInput("--palette-group is for palettes, and this build makes none");
    return OkStatus();
  }

  const Option* FallbackFor(const OptionValues& values) const override {
    const bool has_chosen =
        values.Has(kStateless) || values.Has(kStateful) || values.Has(kPrefillLength);
    return has_chosen ? nullptr : &kStateless;
  }

  const Backend& ForEncoders() const override { return Encoders(); }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    const bool is_stateful = !options.values.Has(kStateless);
    int64_t length = CanonicalLength(source, options);
    int64_t prefill = 0;
    if (is_stateful) {
      if (length > kLongestAxis) {
        return BadInput("the Neural Engine takes no axis over ", kLongestAxis,
                        ", so the stateful form takes no longer --max-seq-len");
      }
      prefill = options.values.Integer(kPrefillLength).value_or(0);
      if (!options.values.Has(kPrefillLength))
        prefill = std::max(std::min(prefill, length), kPrefillLength.least);
      if (prefill > length)
        return BadInput("a cache of ", length, " tokens is too short for a prefill of ", prefill);
      length = RoundToPrefillMultiple(length, prefill, source, options, kLongestAxis);
    } else if (options.values.Has(kPrefillLength)) {
      source.warnings.emplace_back("--prefill-length has no effect with --stateless");
    }

    auto engine = std::make_shared<NeuralEngine>();
    engine->palette_bits = PaletteBits(options);
    engine->palette_group = options.values.Integer(kPaletteGroup).value_or(0);
    engine->head_bits = HeadBits(options);
    engine->rounds_table = RoundsTable(source, options, is_stateful);
    const bool makes_palettes = engine->palette_bits > 0;
    // The quantize pass then rounds the matrices, to a palette that suits every channel.
    const bool is_thorough = options.calibration && engine->palette_bits == 4;
    if (is_thorough && std::exchange(engine->palette_group, 0) > 0)
      source.warnings.emplace_back("--palette-group has no effect with --calibrate");
    std::vector passes = {kLowerToMil, kShareConstants};
    if (makes_palettes) passes.push_back(kMakePalettes);
    return Contract{.form = Contract::Form::kCanonical,
                    .passes = std::move(passes),
                    .device = std::move(engine),
                    .max_seq_len = length,
                    .prefill_length = prefill,
                    .pads_prompts = is_stateful,
                    .takes_embeddings = true,
                    .refuses_recurrence =
                        "ANEMLL's hosts would spoil its state: they pad a prompt "
                        "without saying where, and feed its last token twice",
                    .cache_type = DType::kFloat16,
                    .own_weights_flag = kPalettize.flag,
                    .rounds_floats_itself = makes_palettes,
                    .needs_symmetric_blocks = is_thorough,
                    .is_channel_wise = is_thorough};
  }

  Status Emit(const Lowered& lowered, Build& build) const override {
    return EmitPackages(lowered, build);
  }

  TargetSummary Summarize(const Report& report) const override {
    const Memory& memory = report.memory;
    return {.headline = {
                StrCat("weights: ", FormatBytes(memory.npu_weight_bytes), " in ",
                       Plural(report.npu_partitions, "package"), ", embedding table ",
                       FormatBytes(memory.cpu_weight_bytes), "; KV cache ",
                       FormatBytes(memory.kv_cache_bytes), " for ", report.max_seq_len, " tokens"),
                absl::StrFormat("Neural Engine: %.1f%% of the matmul weights are within its known "
                                "limits. Core ML has the last word, on the device",
                                report.offload.matmul_weight_percent)}};
  }

  std::vector<std::string> RequiredFiles(const Manifest& manifest) const override {
    std::vector<std::string> files = FilesOfPackages(manifest);
    if (manifest.options.of_target.contains(kPrefillLengthKey))
      files.emplace_back(stateful::kMetaFile);
    return files;
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    ABSL_ASSIGN_OR_RETURN(Packages packages, Packages::Load(folder, manifest));
    return std::make_unique<CoreMlArtifact>(folder, manifest, std::move(packages));
  }
};

}  // namespace
}  // namespace coreml

const Target& CoreMlTarget() {
  static const coreml::CoreMl target;
  return target;
}

}  // namespace npuc
