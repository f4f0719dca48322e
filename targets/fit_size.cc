#include "targets/fit_size.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "calibrate/calibrate.h"
#include "calibrate/format_losses.h"
#include "ir/extract.h"
#include "passes/utils/matrices.h"
#include "passes/utils/tables.h"
#include "support/markup.h"
#include "support/name_patterns.h"
#include "support/text.h"
#include "targets/driver.h"
#include "weights/quantize/int8_rows.h"

namespace npuc {
namespace {

// A choice of formats. What is empty stays as the user's options have it.
struct Formats {
  std::string own_bits = {};
  int64_t block_size = 0;
  std::string head = {};
  std::string embedding = {};
  // The names of the matmuls' nodes.
  std::vector<std::string> in_int8 = {};
};

struct Matrix {
  std::string node;
  int64_t weights;
};

// Keeps the graph as the quantizer finds it.
class GraphBeforeQuantizer final : public PassHook {
 public:
  explicit GraphBeforeQuantizer(const Source& source) : source_(source) {}

  Status BeforePass(const Pass& pass, Position /*position*/) override {
    if (pass.name == "quantize") model = Clone(source_.model());
    return OkStatus();
  }

  std::optional<Model> model;

 private:
  const Source& source_;
};

// At least what the bundle will take, but for archives. A plan lacks the calibration's record, the
// errors in the report, the checksums and the model card.
uint64_t SizeOf(const Build& build) {
  constexpr uint64_t kForEachMatrix = 512;
  uint64_t bytes = ToJson(build.report).size() + ToJson(build.manifest).size() + 16 * kKiB;
  for (const FileLayout& file : build.files) bytes += file.size();
  for (const QuantizedWeights& each : build.report.quantized)
    bytes += kForEachMatrix + each.k * 4 / 3;
  return bytes;
}

class Fitter {
 public:
  Fitter(const Target& target, Source& source, const BuildOptions& options, Contract contract)
      : target_(target), source_(source), options_(options), contract_(std::move(contract)) {}

  StatusOr<SizeChoice> Run() && {
    ABSL_ASSIGN_OR_RETURN(const std::optional<Formats> best,
                          contract_.own_weights_flag.empty() ? ChooseBlocks() : ChooseOwnBits());
    if (!best) {
      return CheckFailed("the bundle cannot be as small as ", FormatBytes(*options_.max_size),
                         "; the least possible is ", FormatBytes(least_), ", with --max-size ",
                         least_);
    }
    SizeChoice choice = With(*best);
    choice.warnings = std::move(warnings_);
    return choice;
  }

 private:
  SizeChoice With(const Formats& formats) const {
    SizeChoice choice{options_};
    choice.options.max_size.reset();
    QuantizationOptions& chosen = choice.options.quantization;
    const auto name = [&](std::string_view flag, const std::string& value) {
      absl::StrAppend(&choice.flags, choice.flags.empty() ? "" : " ", flag, " ", ShellWord(value));
    };
    if (!formats.own_bits.empty()) {
      choice.options.values.Add(contract_.own_weights_flag, formats.own_bits);
      name(contract_.own_weights_flag, formats.own_bits);
    }
    if (formats.block_size > 0)
      name("--block-size", StrCat(chosen.block_size = formats.block_size));
    if (!formats.head.empty()) name("--head", chosen.head = formats.head);
    if (!formats.embedding.empty()) name("--embedding", chosen.embedding = formats.embedding);
    for (const std::string& pattern : PatternsFor(formats.in_int8))
      name("--keep-int8", chosen.keep_int8.emplace_back(pattern));
    return choice;
  }

  // Calibration changes no format, so a trial leaves it out.
  StatusOr<Build> Plan(const Formats& formats, std::span<PassHook* const> hooks = {}) {
    BuildOptions options = With(formats).options;
    options.calibration.reset();
    options.may_run_model = false;
    Module original = std::exchange(source_.module, Module(Clone(source_.model())));
    std::vector<std::string> warnings = source_.warnings;
    StatusOr<Build> build = PlanBuild(target_, source_, options, hooks);
    source_.module = std::move(original);
    source_.warnings = std::move(warnings);
    if (build.ok()) ABSL_RETURN_IF_ERROR(build->verdict);
    return build;
  }

  // The bytes that the choice leaves over, which are negative if it does not fit.
  StatusOr<int64_t> RoomBeside(const Formats& formats) {
    ABSL_ASSIGN_OR_RETURN(const Build build, Plan(formats));
    const uint64_t size = SizeOf(build);
    least_ = std::min(least_, size);
    return static_cast<int64_t>(std::min<uint64_t>(*options_.max_size, INT64_MAX)) -
           static_cast<int64_t>(size);
  }

  // A target's own format has the same bits for all layers, and more bits lose less.
  StatusOr<std::optional<Formats>> ChooseOwnBits() {
    const Option& own =
        *std::ranges::find(target_.info().options, contract_.own_weights_flag, &Option::flag);
    std::vector<Formats> ladder = {{}};
    if (!options_.values.Has(own) && options_.quantization.rounds_floats()) {
      ladder.clear();
      for (const std::string& bits : own.allowed()) {
        if (bits != "none") ladder.push_back({.own_bits = bits});
      }
      if (options_.quantization.head.empty())
        ladder.push_back({.own_bits = ladder.back().own_bits, .head = "int4"});
    }
    for (const Formats& formats : ladder) {
      ABSL_ASSIGN_OR_RETURN(const int64_t room, RoomBeside(formats));
      if (room >= 0) return formats;
    }
    return std::nullopt;
  }

  // Finds the matrices whose formats are open, and the graph to measure them in.
  Status Survey() {
    GraphBeforeQuantizer hook(source_);
    const bool is_head_open =
        options_.quantization.head.empty() && options_.quantization.rounds_floats();
    ABSL_ASSIGN_OR_RETURN(const Build build, Plan({.head = is_head_open ? "int4" : ""}, {{&hook}}));
    decoder_ = std::move(hook.model);
    if (!decoder_) return OkStatus();
    const Layers layers = AssignLayers(*decoder_->graph);
    std::map<std::string_view, const Node*> nodes;
    std::optional<Tensor> table;
    for (const Node* node : decoder_->graph->nodes()) {
      nodes[node->name] = node;
      if (!table) table = TokenTableOf(*node);
    }
    for (const QuantizedWeights& each : build.report.quantized) {
      if (each.is_int8) continue;
      makes_blocks_ = true;
      const Node& node = *nodes.at(each.node);
      const std::optional<ConstantMatrix> matrix = MatrixOf(node);
      has_experts_ |= !matrix;
      if (!matrix || matrix->is_quantized) continue;
      measured_.push_back(each.node);
      const bool may_widen = contract_.takes_int8 && each.k % kSmallestInt8Block == 0;
      if (layers.IsHead(node.origin.layer)) {
        head_ = each.node;
        may_widen_head_ = is_head_open && may_widen;
        is_tied_ = table && AreTied(*table, matrix->floats, !options_.is_dry_run);
      } else if (may_widen) {
        matrices_.push_back({each.node, each.k * each.n});
      }
    }
    is_table_open_ = options_.quantization.embedding.empty() &&
                     build.manifest.options.changes.rounds_embedding && table &&
                     table->dims()[1] % kQuantizerBlockSizes[0] == 0;
    return OkStatus();
  }

  // Every choice of blocks, head and table, with all the layers in 4 bits. Smaller blocks come
  // first.
  std::vector<Formats> Bases() const {
    const auto widths = [](bool is_open) {
      return is_open ? std::vector<std::string>{"int8", "int4"} : std::vector<std::string>{""};
    };
    Ints sizes = {0};
    if (makes_blocks_ && options_.quantization.block_size == 0 && !contract_.is_channel_wise)
      sizes = contract_.device->BlockSizes();
    std::vector<Formats> bases;
    for (const int64_t size : sizes) {
      for (const std::string& head : widths(may_widen_head_)) {
        for (const std::string& embedding : widths(is_table_open_)) {
          // A table cannot share the blocks of a thorough calibration, as it would in a trial.
          if (is_tied_ && options_.calibration && head != "int8" && embedding == "int4") continue;
          bases.push_back({.block_size = size, .head = head, .embedding = embedding});
        }
      }
    }
    return bases;
  }

  Losses Measure(std::span<const BlockFormat> formats) {
    if (options_.is_dry_run) {
      warnings_.emplace_back(
          "a dry run measures no loss, so the build's choice of formats will differ");
    } else if (!measured_.empty()) {
      const StatusOr<Losses> losses =
          MeasureLosses(source_, *decoder_, measured_, formats,
                        {SourceContextLength(source_, options_), options_.threads, calibrator_,
                         options_.measuring_progress});
      if (losses.ok()) return *losses;
      warnings_.push_back(
          StrCat("the model cannot be run, so --max-size gives the smallest matrices 8 bits: ",
                 losses.status().message()));
    }
    return GuessLosses(measured_, formats);
  }

  // Gives 8 bits to the matrices that lose most for each weight, as far as `room` goes.
  StatusOr<Formats> Widen(Formats formats, int64_t room) {
    int64_t weights = 0;
    for (const Matrix& matrix : matrices_) {
      formats.in_int8.push_back(matrix.node);
      weights += matrix.weights;
    }
    ABSL_ASSIGN_OR_RETURN(int64_t rest, RoomBeside(formats));
    if (rest >= 0) return formats;
    const double bytes_per_weight = static_cast<double>(room - rest) / static_cast<double>(weights);
    formats.in_int8.clear();
    auto left = static_cast<double>(room);
    for (const Matrix& matrix : matrices_) {
      if (const double bytes = bytes_per_weight * static_cast<double>(matrix.weights);
          bytes <= left) {
        formats.in_int8.push_back(matrix.node);
        left -= bytes;
      }
    }
    for (;; formats.in_int8.pop_back()) {
      ABSL_ASSIGN_OR_RETURN(rest, RoomBeside(formats));
      if (rest >= 0) return formats;
    }
  }

  double LossOf(const Formats& formats, const Losses& losses, double factor) const {
    const std::set<std::string_view> wide(formats.in_int8.begin(), formats.in_int8.end());
    double loss = formats.embedding == "int4" ? losses.table : 0;
    for (const auto& [node, own] : losses.matmuls) {
      if (!wide.contains(node) && (node != head_ || formats.head != "int8")) loss += own;
    }
    return factor * loss;
  }

  StatusOr<std::optional<Formats>> ChooseBlocks() {
    ABSL_RETURN_IF_ERROR(Survey());
    std::vector<std::pair<Formats, int64_t>> fitting;
    std::vector<BlockFormat> formats;
    const QuantizationOptions& given = options_.quantization;
    const auto size_of = [&](const Formats& base) {
      return std::max({base.block_size, given.block_size, kQuantizerBlockSizes[0]});
    };
    for (const Formats& base : Bases()) {
      ABSL_ASSIGN_OR_RETURN(const int64_t room, RoomBeside(base));
      const bool is_new = formats.empty() || formats.back().size != size_of(base);
      // The experts' loss is not measured, so they get the smallest blocks that fit.
      if (room < 0 || (is_new && has_experts_ && !formats.empty())) continue;
      fitting.emplace_back(base, room);
      if (is_new)
        formats.push_back({size_of(base), given.symmetric || contract_.needs_symmetric_blocks,
                           contract_.is_channel_wise});
    }
    if (fitting.empty()) return std::nullopt;
    // Nothing needs measuring if the widest formats fit.
    ABSL_ASSIGN_OR_RETURN(Formats first, Widen(fitting[0].first, fitting[0].second));
    if (first.in_int8.size() == matrices_.size() && first.head != "int4" &&
        first.embedding != "int4")
      return first;

    if (options_.calibration) {
      CalibrationOptions trial = *options_.calibration;
      trial.progress = options_.measuring_progress;
      ABSL_ASSIGN_OR_RETURN(calibrator_,
                            MakeCalibrator(source_, trial, SourceContextLength(source_, options_)));
    }
    const Losses losses = Measure(formats);
    std::ranges::stable_sort(matrices_, std::greater(), [&](const Matrix& matrix) {
      return losses.matmuls.at(matrix.node) / static_cast<double>(matrix.weights);
    });
    std::optional<Formats> best;
    double least = 0;
    for (const auto& [base, room] : fitting) {
      ABSL_ASSIGN_OR_RETURN(Formats widened, Widen(base, room));
      const size_t format =
          std::ranges::find(formats, size_of(base), &BlockFormat::size) - formats.begin();
      if (const double loss = LossOf(widened, losses, losses.factors[format]);
          !best || loss < least) {
        best = std::move(widened);
        least = loss;
      }
    }
    return best;
  }

  const Target& target_;
  Source& source_;
  const BuildOptions& options_;
  Contract contract_;
  // The smallest size of all that were tried.
  uint64_t least_ = UINT64_MAX;
  std::vector<std::string> warnings_;

  Calibrator calibrator_;
  std::optional<Model> decoder_;
  // The nodes of all float matrices that would get 4 bits, the head's among them.
  std::vector<std::string> measured_;
  std::string head_;
  // Those of the layers that the device also takes in 8 bits.
  std::vector<Matrix> matrices_;
  bool makes_blocks_ = false;
  bool has_experts_ = false;
  bool may_widen_head_ = false;
  bool is_table_open_ = false;
  bool is_tied_ = false;
};

}  // namespace

StatusOr<SizeChoice> FitToSize(const Target& target, Source& source, const BuildOptions& options) {
  ABSL_RETURN_IF_ERROR(CheckBuildOptions(target, options));
  std::vector<std::string> warnings = source.warnings;
  BuildOptions asked = options;
  if (const Option* fallback = target.FallbackFor(options.values))
    asked.values.Add(fallback->flag, "true");
  ABSL_ASSIGN_OR_RETURN(Contract contract, target.Wants(source, asked));
  source.warnings = std::move(warnings);
  return Fitter(target, source, options, std::move(contract)).Run();
}

}  // namespace npuc
