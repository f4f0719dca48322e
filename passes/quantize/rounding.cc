#include "passes/quantize/rounding.h"

#include <set>

#include "passes/quantize/balance.h"
#include "passes/utils/edits.h"
#include "passes/utils/tables.h"
#include "weights/formats/experts.h"
#include "weights/quantize/int8_rows.h"
#include "weights/views/cast.h"
#include "weights/views/stored_format.h"

namespace npuc {
namespace {

// The matmuls that may take channel scales. Those would give shared weights a copy for each reader.
std::set<const Node*> Unshared(std::span<const Candidate> candidates) {
  std::map<const Recipe*, int> readers;
  for (const Candidate& each : candidates) ++readers[&each.floats.recipe()];
  std::set<const Node*> nodes;
  for (const Candidate& each : candidates) {
    if (readers[&each.floats.recipe()] == 1) nodes.insert(each.node);
  }
  return nodes;
}

class Quantizer {
 public:
  Quantizer(const RoundingPlan& plan, PassContext& context)
      : plan_(plan), context_(context), format_(FormatOf(context)) {}

  Status Run() && {
    const bool is_thorough =
        context_.calibrator() && !(plan_.matmuls.empty() && plan_.mixtures.empty());
    const bool wants_profile = plan_.is_float_source && (!is_thorough || !plan_.in_int8.empty() ||
                                                         !plan_.for_target.empty());
    if (const ActivationProfile* profile = wants_profile ? context_.Profile() : nullptr) {
      record_ = QuickRecord(*profile);
      ABSL_RETURN_IF_ERROR(BalanceInt8(*profile));
      if (!is_thorough) ABSL_RETURN_IF_ERROR(BalanceBlocks(*profile));
    }
    if (is_thorough) {
      ABSL_RETURN_IF_ERROR(Calibrate(plan_.matmuls, plan_.mixtures));
    } else {
      RoundToNearest(plan_.matmuls);
      for (const Candidate& each : plan_.mixtures) RoundExpertsToNearest(each);
    }
    RoundToInt8(plan_.in_int8);
    if (!record_) return OkStatus();
    context_.Note(Describe(*record_));
    context_.RecordCalibration(*std::move(record_));
    return OkStatus();
  }

 private:
  using Operands = std::vector<Value*>;

  Status Fold(ScalesByTensor scales) {
    ABSL_RETURN_IF_ERROR(FoldChannelScales(context_.model(), scales));
    record_->channel_scales.merge(scales);
    return OkStatus();
  }

  // The lookup whose table is to share the blocks of `head`, or null.
  const Node* TiedLookup(const Candidate& head, std::string_view format) const {
    if (!IsHead(head, context_) || context_.quantization().embedding != format) return nullptr;
    for (const Node* node : context_.graph().nodes()) {
      const std::optional<Tensor> table = TokenTableOf(*node);
      if (table && AreTied(*table, head.floats, /*may_read=*/true)) return node;
    }
    return nullptr;
  }

  Status BalanceInt8(const ActivationProfile& profile) {
    // A palette serves whole channels as int8 does, and gains nothing from the scales for blocks.
    std::set<const Node*> nodes = Unshared(plan_.in_int8);
    nodes.merge(Unshared(plan_.for_target));
    ABSL_ASSIGN_OR_RETURN(ScalesByTensor scales, BalanceOutliers(nodes, profile));
    for (const Candidate& each : plan_.in_int8) {
      const auto own = scales.find(each.node->input(0)->name());
      if (const Node* lookup = own == scales.end() ? nullptr : TiedLookup(each, "int8"))
        scales[lookup->output()->name()] = own->second;
    }
    return Fold(std::move(scales));
  }

  // The matmuls that may take the channel scales that suit 4-bit matmuls beside them.
  std::set<const Node*> ScalableInt8() const {
    std::set<const Node*> nodes = Unshared(plan_.in_int8);
    for (const Candidate& each : plan_.in_int8) {
      if (IsHead(each, context_)) nodes.erase(each.node);
    }
    return nodes;
  }

  Status BalanceBlocks(const ActivationProfile& profile) {
    std::vector<Candidate> candidates = plan_.matmuls;
    candidates.insert(candidates.end(), plan_.mixtures.begin(), plan_.mixtures.end());
    std::set<const Node*> scalable = Unshared(candidates);
    scalable.merge(ScalableInt8());
    std::vector<const Node*> rounded;
    for (const Candidate& each : candidates) {
      rounded.push_back(each.node);
      if (TiedLookup(each, "int4")) scalable.erase(each.node);
    }
    ABSL_ASSIGN_OR_RETURN(balance_, BalanceChannels(rounded, scalable, profile));
    return Fold(std::move(balance_.channel_scales));
  }

  void RoundToNearest(std::span<const Candidate> candidates) {
    // Nodes that share their weights keep doing so.
    std::map<std::tuple<const Recipe*, Ints, float>, Operands> shared;
    for (const Candidate& candidate : candidates) {
      const Tensor floats = MatrixOf(*candidate.node)->floats;
      Operands& operands = shared[{&candidate.floats.recipe(), floats.dims(), candidate.factor}];
      if (operands.empty()) {
        const Tensor matrix = candidate.factor == 1
                                  ? floats
                                  : Scaled(CastFinite(floats, DType::kFloat32), candidate.factor);
        operands = AddOperands(
            candidate, Quantize(matrix, format_, TypeOf(candidate), ImportanceOf(candidate)),
            matrix);
      }
      Replace(candidate, operands);
    }
  }

  // A factor stays outside, so that a tied embedding can share the values.
  void RoundToInt8(std::span<const Candidate> candidates) {
    std::map<std::pair<const Recipe*, Ints>, Operands> shared;
    for (Candidate candidate : candidates) {
      candidate.result = candidate.node->output();
      candidate.floats = MatrixOf(*candidate.node)->floats;
      const Tensor& floats = candidate.floats;
      Operands& operands = shared[{&floats.recipe(), floats.dims()}];
      if (operands.empty())
        operands =
            AddOperands(candidate,
                        QuantizeToInt8(floats, TypeOf(candidate),
                                       context_.contract().has_int8_blocks() ? format_.size : 0),
                        floats, 8);
      Replace(candidate, operands, 8);
    }
  }

  // Each expert sees too few tokens, so only their common input has an importance.
  void RoundExpertsToNearest(const Candidate& candidate) {
    const Node& mixture = *candidate.node;
    const std::array<Tensor, 2> floats = *FloatBanksOf(mixture);
    BlockFormat format = ExpertFormat();
    format.size = BlockSizeFor(floats, format.size);
    const DType dtype = mixture.input(0)->type.dtype;
    ReplaceExperts(mixture, std::array{Quantize(floats[0], format, dtype, ImportanceOf(candidate)),
                                       Quantize(floats[1], format, dtype)});
  }

  Status Calibrate(std::span<const Candidate> matmuls, std::span<const Candidate> mixtures) {
    const std::set<const Node*> others = ScalableInt8();
    CalibrationJob job{.format = format_,
                       .expert_format = ExpertFormat(),
                       .others = {others.begin(), others.end()}};
    for (const Candidate& each : matmuls) job.matmuls.push_back({each.node, each.factor});
    for (const Candidate& each : mixtures) job.mixtures.push_back(each.node);
    ABSL_ASSIGN_OR_RETURN(Calibration calibration, context_.calibrator()(context_.model(), job));
    ABSL_RETURN_IF_ERROR(FoldChannelScales(context_.model(), calibration.record.channel_scales));
    if (record_) calibration.record.channel_scales.merge(record_->channel_scales);
    record_ = std::move(calibration.record);
    for (size_t i = 0; i < matmuls.size(); ++i) {
      Tensor& scales = calibration.matrices[i].matrix.scales;
      scales = CastFinite(scales, TypeOf(matmuls[i]));
      Replace(matmuls[i], AddOperands(matmuls[i], calibration.matrices[i]));
    }
    for (size_t i = 0; i < mixtures.size(); ++i)
      ReplaceExperts(*mixtures[i].node, calibration.banks[i]);
    for (std::string& warning : calibration.warnings) context_.Warn(std::move(warning));

    return OkStatus();
  }

  BlockFormat ExpertFormat() const {
    return {std::max(format_.size, kQuantizerBlockSizes[0]), format_.is_symmetric,
            context_.contract().needs_channel_wise_experts};
  }

  static DType TypeOf(const Candidate& candidate) { return candidate.node->input(0)->type.dtype; }

  std::span<const float> ImportanceOf(const Candidate& candidate) const {
    const std::span<const float> rows = balance_.ImportanceOf(*candidate.node->input(0));
    return std::ssize(rows) == candidate.floats.dims()[0] ? rows : rows.first(0);
  }

  Operands AddOperands(const Candidate& candidate, const Quantization& quantization,
                       std::optional<Tensor> rounded = {}, int bits = 4) {
    const auto& [quantized, error] = quantization;
    context_.RecordQuantized({candidate.name, candidate.node->name, candidate.format, quantized.k,
                              quantized.n, error, bits == 8, std::move(rounded)});
    const auto add = [&](std::string_view suffix, const Tensor& tensor) {
      return context_.graph().AddConstant(
          context_.graph().UniqueValueName(StrCat(candidate.name, suffix)), tensor);
    };
    Operands operands = {add(".quants", quantized.quants), add(".scales", quantized.scales)};
    if (quantized.zero_points) operands.push_back(add(".zero_points", *quantized.zero_points));
    return operands;
  }

  void Replace(const Candidate& candidate, Operands inputs, int bits = 4) {
    const Node& old = *candidate.node;
    const int64_t block_size = inputs[0]->type.dim(-1).size() * 8 / bits;
    inputs.insert(inputs.begin(), old.input(0));
    if (candidate.bias) {
      inputs.resize(op::MatMulNBits::kBias);
      inputs.push_back(candidate.bias);
    }
    const Ints& dims = candidate.floats.dims();
    Value* fresh =
        BuilderAfter(old, context_)
            .Add(op::MatMulNBits::kInfo.name, inputs,
                 {{"K", dims[0]}, {"N", dims[1]}, {"bits", bits}, {"block_size", block_size}});
    ReplaceAndSweep(*candidate.result, *fresh);
    if (old.erased()) fresh->producer()->name = old.name;
    context_.Count();
  }

  void ReplaceExperts(const Node& mixture, std::span<const Quantization> banks) {
    const op::MoE moe(mixture);
    const std::array<Tensor, 2> floats = *FloatBanksOf(mixture);
    for (const int fc : {0, 1}) {
      const auto& [bank, error] = banks[fc];
      context_.RecordQuantized(
          {moe.weights(fc)->name(), mixture.name, StoredFormat(floats[fc]), bank.k, bank.n, error});
    }
    Value* fresh = AddQuantizedExperts(BuilderAfter(mixture, context_), Routing::Of(moe),
                                       {banks[0].matrix, banks[1].matrix},
                                       {moe.weights(0)->name(), moe.weights(1)->name()});
    ReplaceAndSweep(*moe.y(), *fresh);
    fresh->producer()->name = mixture.name;
    context_.Count();
  }

  const RoundingPlan& plan_;
  PassContext& context_;
  BlockFormat format_;
  Balance balance_;
  std::optional<CalibrationRecord> record_;
};

}  // namespace

Status RoundMatrices(const RoundingPlan& plan, PassContext& context) {
  return Quantizer(plan, context).Run();
}

}  // namespace npuc
