#include "frontends/decoder/tensors.h"

#include <absl/types/span.h>

#include <array>
#include <cmath>
#include <utility>

#include "weights/views/cast.h"

namespace npuc {
namespace {

StatusOr<Norm> ReadNorm(RoleReader& reader, const Family& family, Role role, int64_t layer,
                        int64_t size) {
  ABSL_ASSIGN_OR_RETURN(const Tensor gain, reader.ReadGain(role, layer, size));
  if (family.norms.kind == NormTraits::Kind::kRms) return RmsNorm{gain};
  ABSL_ASSIGN_OR_RETURN(const Tensor offset, reader.ReadOffset(role, layer, size));
  return LayerNorm{gain, offset};
}

// `count` rows: of each two runs of `length` rows, the first (`which` 0) or the second (1).
std::vector<int32_t> EveryOtherRun(int64_t length, int64_t which, int64_t count) {
  std::vector<int32_t> rows(count);
  for (int64_t i = 0; i < count; ++i)
    rows[i] = static_cast<int32_t>(i + (i / length + which) * length);
  return rows;
}

// `count` rows: each two runs of `length` rows, with a row from either in turn.
std::vector<int32_t> Alternating(int64_t length, int64_t count) {
  std::vector<int32_t> rows(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t place = i % (2 * length);
    rows[i] = static_cast<int32_t>(i - place + place / 2 + place % 2 * length);
  }
  return rows;
}

struct MlpRoles {
  Role gate;
  Role up;
  Role gate_up;
  Role down;
};
constexpr MlpRoles kMlpRoles{Role::kGate, Role::kUp, Role::kGateUp, Role::kDown};
constexpr MlpRoles kSharedRoles{Role::kSharedGate, Role::kSharedUp, Role::kSharedGateUp,
                                Role::kSharedDown};

// Reads the tensors of one layer.
class LayerReader {
 public:
  LayerReader(RoleReader& reader, Decoder& decoder, int64_t index)
      : reader_(reader),
        decoder_(decoder),
        family_(*decoder.family),
        sizes_(decoder.sizes),
        index_(index) {}

  Status Read(Decoder::Layer& layer) {
    if (layer.mixer)
      ABSL_RETURN_IF_ERROR(ReadBlock(*layer.mixer, Role::kMixerInputNorm, Role::kMixerOutputNorm));
    if (layer.feed_forward) {
      ABSL_RETURN_IF_ERROR(ReadBlock(*layer.feed_forward, Role::kFeedForwardInputNorm,
                                     Role::kFeedForwardOutputNorm));
    }
    if (layer.input_gate) {
      auto& input_gate = std::get<PerLayerInputGate>(layer.input_gate->part);
      const int64_t width = decoder_.layer_inputs->width;
      ABSL_RETURN_IF_ERROR(ReadEach({{input_gate.gate, Role::kPerLayerGate, width}}));
      ABSL_RETURN_IF_ERROR(ReadOutput(input_gate.output, Role::kPerLayerOutput, width));
      ABSL_ASSIGN_OR_RETURN(layer.input_gate->output_norm,
                            reader_.ReadGain(Role::kPerLayerNorm, index_, sizes_.hidden));
    }
    if (family_.layer_inputs.scales_layers) {
      ABSL_ASSIGN_OR_RETURN(layer.scale, reader_.ReadVector(Role::kLayerScale, index_, 1));
    }
    return OkStatus();
  }

 private:
  template <typename Part>
  Status ReadBlock(Block<Part>& block, Role input_norm, Role output_norm) {
    if (family_.norms.has_input_norms) {
      ABSL_ASSIGN_OR_RETURN(block.input_norm,
                            ReadNorm(reader_, family_, input_norm, index_, sizes_.hidden));
    }
    if (decoder_.output_epsilon) {
      ABSL_ASSIGN_OR_RETURN(block.output_norm,
                            reader_.ReadGain(output_norm, index_, sizes_.hidden));
    }
    return std::visit([this](auto& part) { return this->ReadPart(part); }, block.part);
  }

  Status ReadNorms(SelfAttention& attention) {
    if (attention.norms == QkNorms::kNone) return OkStatus();
    const auto read = [&](Role role, int64_t heads) {
      return reader_.ReadGain(
          role, index_,
          attention.head_size * (attention.norms == QkNorms::kAllHeadsAtOnce ? heads : 1));
    };
    ABSL_ASSIGN_OR_RETURN(attention.query_norm, read(Role::kQueryNorm, sizes_.heads));
    if (attention.kv_source_layer) return OkStatus();
    ABSL_ASSIGN_OR_RETURN(attention.key_norm, read(Role::kKeyNorm, attention.kv_heads));
    return OkStatus();
  }

  Status ReadPart(SelfAttention& attention) {
    const AttentionTraits& traits = family_.attention;
    ABSL_RETURN_IF_ERROR(ReadNorms(attention));
    const int64_t query_width = sizes_.heads * attention.head_size;
    const int64_t kv_width = attention.kv_heads * attention.head_size;
    const bool is_gate_beside = attention.gate_kind == AttentionGate::kBesideQueries;
    const std::array<Wanted, 3> qkv = {
        {{attention.query, Role::kQuery, query_width * (is_gate_beside ? 2 : 1), "q"},
         {attention.key, Role::kKey, kv_width, "k"},
         {attention.value, Role::kValue, kv_width, "v"}}};
    const size_t stored = attention.kv_source_layer ? 1 : attention.values_are_keys ? 2 : 3;
    ABSL_RETURN_IF_ERROR(traits.packs_qkv ? ReadPacked(Role::kQkv, qkv)
                                          : ReadEach(std::span(qkv).first(stored)));
    if (attention.kv_source_layer) {
      for (const Role role : {Role::kKey, Role::kValue, Role::kKeyNorm})
        reader_.Discard(role, index_);
    }
    if (is_gate_beside) {
      attention.gate =
          attention.query.Picked("gate", EveryOtherRun(attention.head_size, 1, query_width));
      attention.query =
          attention.query.Picked("", EveryOtherRun(attention.head_size, 0, query_width));
    } else if (attention.gate_kind != AttentionGate::kNone) {
      const int64_t rows =
          attention.gate_kind == AttentionGate::kEachHead ? sizes_.heads : query_width;
      ABSL_ASSIGN_OR_RETURN(attention.gate, ReadMatrix(Role::kAttentionGate, rows, sizes_.hidden));
    }
    if (traits.has_sinks) {
      ABSL_ASSIGN_OR_RETURN(attention.sinks,
                            reader_.ReadVector(Role::kSinks, index_, sizes_.heads));
    }
    return ReadOutput(attention.output, Role::kOutput, query_width);
  }

  Status ReadPart(ShortConvolution& part) {
    const int64_t width = sizes_.hidden;
    const Role packed = Role::kConvolutionInput;
    ABSL_RETURN_IF_ERROR(ReadPacked(packed, {{part.before, packed, width, "before"},
                                             {part.after, packed, width, "after"},
                                             {part.signal, packed, width, "signal"}}));
    ABSL_ASSIGN_OR_RETURN(part.kernel,
                          reader_.ReadKernel(Role::kConvolutionKernel, index_, width, part.taps));
    return ReadOutput(part.output, Role::kConvolutionOutput, width);
  }

  Status ReadPart(DeltaRule& rule) {
    const int64_t channels = 2 * rule.key_width() + rule.value_width();
    ABSL_RETURN_IF_ERROR(ReadEach({{rule.qkv, Role::kDeltaQkv, channels},
                                   {rule.gate, Role::kDeltaGate, rule.value_width()},
                                   {rule.rate, Role::kDeltaRate, rule.value_heads},
                                   {rule.decay, Role::kDeltaDecay, rule.value_heads}}));
    ABSL_ASSIGN_OR_RETURN(rule.kernel,
                          reader_.ReadKernel(Role::kDeltaKernel, index_, channels, rule.taps));
    ABSL_ASSIGN_OR_RETURN(rule.decay_bias,
                          reader_.ReadVector(Role::kDeltaDecayBias, index_, rule.value_heads));
    ABSL_ASSIGN_OR_RETURN(rule.decay_scale,
                          reader_.ReadVector(Role::kDeltaDecayScale, index_, rule.value_heads));
    ABSL_ASSIGN_OR_RETURN(rule.norm, reader_.ReadGain(Role::kDeltaNorm, index_, rule.value_size));
    return ReadOutput(rule.output, Role::kDeltaOutput, rule.value_width());
  }

  Status ReadPart(Mamba& mamba) {
    const Role packed = Role::kMambaInput;
    ABSL_RETURN_IF_ERROR(ReadPacked(packed, {{mamba.gate, packed, mamba.width(), "z"},
                                             {mamba.xbc, packed, mamba.channels(), "xbc"},
                                             {mamba.step, packed, mamba.heads, "dt"}}));
    ABSL_ASSIGN_OR_RETURN(
        mamba.kernel, reader_.ReadKernel(Role::kMambaKernel, index_, mamba.channels(), mamba.taps));
    ABSL_ASSIGN_OR_RETURN(mamba.step_bias,
                          reader_.ReadVector(Role::kMambaStepBias, index_, mamba.heads));
    ABSL_ASSIGN_OR_RETURN(mamba.decay_scale,
                          reader_.ReadVector(Role::kMambaDecayScale, index_, mamba.heads));
    ABSL_ASSIGN_OR_RETURN(mamba.skip, reader_.ReadVector(Role::kMambaSkip, index_, mamba.heads));
    ABSL_ASSIGN_OR_RETURN(mamba.norm, reader_.ReadGain(Role::kMambaNorm, index_, mamba.width()));
    return ReadOutput(mamba.output, Role::kMambaOutput, mamba.width());
  }

  Status ReadPart(GatedMlp& mlp, const MlpRoles& roles = kMlpRoles) {
    const std::array<Wanted, 2> gate_up = {
        {{mlp.gate, roles.gate, mlp.width, "gate"}, {mlp.up, roles.up, mlp.width, "up"}}};
    ABSL_RETURN_IF_ERROR(reader_.PacksGateUp() ? ReadPacked(roles.gate_up, gate_up)
                                               : ReadEach(gate_up));
    return ReadOutput(mlp.down, roles.down, mlp.width);
  }

  Status ReadPart(PlainMlp& mlp, const MlpRoles& roles = kMlpRoles) {
    ABSL_RETURN_IF_ERROR(ReadEach({{mlp.up, roles.up, mlp.width}}));
    return ReadOutput(mlp.down, roles.down, mlp.width);
  }

  StatusOr<Linear> ReadGatesAndUps(const Experts& experts, int64_t columns) {
    using enum RoleReader::GateUp;
    const auto read = [&](Role role, int64_t rows) {
      return reader_.ReadExperts(role, index_, experts.count, rows, columns);
    };
    const RoleReader::GateUp layout = reader_.LayoutOfExperts(index_);
    const int64_t rows = experts.count * experts.width;
    if (experts.activation == Activation::kSquaredRelu) {
      ABSL_ASSIGN_OR_RETURN(const Linear up, read(Role::kExpertUp, experts.width));
      std::vector<int32_t> twice(2 * rows);
      for (int32_t row = 0; row < 2 * rows; ++row) twice[row] = row / 2;
      return up.Picked("", twice);
    }
    if (layout != kApart) {
      ABSL_ASSIGN_OR_RETURN(const Linear both, read(Role::kExpertGateUp, 2 * experts.width));
      return layout == kAlternating ? both : both.Picked("", Alternating(experts.width, 2 * rows));
    }
    ABSL_ASSIGN_OR_RETURN(const Linear gate, read(Role::kExpertGate, experts.width));
    ABSL_ASSIGN_OR_RETURN(const Linear up, read(Role::kExpertUp, experts.width));
    return Linear::Stacked(gate.name + "_and_up", {{gate, up}})
        .Picked("", Alternating(rows, 2 * rows));
  }

  Status ReadBanks(Experts& experts) {
    const int64_t outer = experts.latent_width > 0 ? experts.latent_width : sizes_.hidden;
    ABSL_ASSIGN_OR_RETURN(experts.gate_up, ReadGatesAndUps(experts, outer));
    ABSL_ASSIGN_OR_RETURN(experts.down, reader_.ReadExperts(Role::kExpertDown, index_,
                                                            experts.count, outer, experts.width));
    // The operator has one block size for both matrices, and only whole blocks.
    const auto& first = experts.gate_up.blocks;
    const auto& second = experts.down.blocks;
    if (first && second && first->block_size == second->block_size &&
        first->k % first->block_size == 0 && second->k % second->block_size == 0)
      return OkStatus();
    experts.gate_up = experts.gate_up.AsFloats();
    experts.down = experts.down.AsFloats();
    return OkStatus();
  }

  Status ReadPart(Experts& experts) {
    Router& router = experts.router;
    ABSL_RETURN_IF_ERROR(ReadEach({{router.scores, Role::kRouter, experts.count}}));
    if (router.has_choice_bias) {
      ABSL_ASSIGN_OR_RETURN(router.choice_bias,
                            reader_.ReadVector(Role::kChoiceBias, index_, experts.count));
    }
    if (const int64_t width = experts.latent_width; width > 0) {
      ABSL_RETURN_IF_ERROR(ReadEach({{experts.latent_input, Role::kLatentInput, width}}));
      ABSL_RETURN_IF_ERROR(ReadOutput(experts.latent_output, Role::kLatentOutput, width));
    }
    if (experts.shared) {
      ABSL_RETURN_IF_ERROR(std::visit(
          [this](auto& mlp) { return this->ReadPart(mlp, kSharedRoles); }, *experts.shared));
    }
    if (family_.experts.companion == ExpertTraits::Companion::kGatedShared) {
      ABSL_ASSIGN_OR_RETURN(experts.shared_gate,
                            ReadMatrix(Role::kSharedResultGate, 1, sizes_.hidden));
    }
    return ReadBanks(experts);
  }

  Status ReadPart(MlpAndExperts& both) {
    ABSL_RETURN_IF_ERROR(ReadPart(both.mlp));
    ABSL_RETURN_IF_ERROR(ReadPart(both.experts));
    for (const auto& [gain, role] : {std::pair{&both.mlp_norm, Role::kMlpOutputNorm},
                                     {&both.input_norm, Role::kExpertsInputNorm},
                                     {&both.output_norm, Role::kExpertsOutputNorm}}) {
      ABSL_ASSIGN_OR_RETURN(*gain, reader_.ReadGain(role, index_, sizes_.hidden));
    }
    ABSL_ASSIGN_OR_RETURN(const Tensor gain,
                          reader_.ReadVector(Role::kRouterGain, index_, sizes_.hidden));
    both.router_norm = Scaled(gain, static_cast<float>(1 / std::sqrt(sizes_.hidden)));
    return OkStatus();
  }

  // A matrix of [rows, hidden size] to be read into `linear`.
  struct Wanted {
    Linear& linear;
    Role role;
    int64_t rows;
    // Ends the matrix's name if it is cut from a packed matrix.
    std::string_view suffix = {};
  };

  StatusOr<Linear> ReadMatrix(Role role, int64_t rows, int64_t columns) {
    ABSL_ASSIGN_OR_RETURN(Linear linear, reader_.ReadMatrix(role, index_, rows, columns));
    decoder_.reorders_inputs |= linear.input_order.has_value();
    return linear;
  }

  // The matrix that leads a part's `width` elements back to the residual stream.
  Status ReadOutput(Linear& linear, Role role, int64_t width) {
    ABSL_ASSIGN_OR_RETURN(linear, ReadMatrix(role, sizes_.hidden, width));
    return OkStatus();
  }

  Status ReadEach(absl::Span<const Wanted> matrices) {
    for (const Wanted& each : matrices) {
      ABSL_ASSIGN_OR_RETURN(each.linear, ReadMatrix(each.role, each.rows, sizes_.hidden));
    }
    return OkStatus();
  }

  // Cuts the matrices, in order, from the rows of one stored matrix.
  Status ReadPacked(Role packed, absl::Span<const Wanted> matrices) {
    int64_t rows = 0;
    for (const Wanted& each : matrices) rows += each.rows;
    ABSL_ASSIGN_OR_RETURN(const Linear whole, ReadMatrix(packed, rows, sizes_.hidden));
    int64_t first = 0;
    for (const Wanted& each : matrices) {
      each.linear = whole.Part(each.suffix, first, each.rows);
      first += each.rows;
    }
    return OkStatus();
  }

  RoleReader& reader_;
  Decoder& decoder_;
  const Family& family_;
  const DecoderSizes& sizes_;
  int64_t index_;
};

}  // namespace

Status ReadTensors(RoleReader& reader, Decoder& decoder) {
  const DecoderSizes& sizes = decoder.sizes;
  ABSL_ASSIGN_OR_RETURN(decoder.embedding,
                        reader.ReadMatrix(Role::kEmbedding, 0, sizes.vocabulary, sizes.hidden));
  if (decoder.family->positions == Positions::kLearned) {
    ABSL_ASSIGN_OR_RETURN(decoder.positions,
                          reader.ReadMatrix(Role::kPositions, 0, sizes.context, sizes.hidden));
  }
  if (auto& inputs = decoder.layer_inputs) {
    const int64_t width = sizes.layers * inputs->width;
    ABSL_ASSIGN_OR_RETURN(inputs->table,
                          reader.ReadMatrix(Role::kLayerEmbeddings, 0, sizes.vocabulary, width));
    ABSL_ASSIGN_OR_RETURN(inputs->projection,
                          reader.ReadMatrix(Role::kLayerInputProjection, 0, width, sizes.hidden));
    ABSL_ASSIGN_OR_RETURN(inputs->norm, reader.ReadGain(Role::kLayerInputNorm, 0, inputs->width));
  }
  for (int64_t index = 0; index < sizes.layers; ++index)
    ABSL_RETURN_IF_ERROR(LayerReader(reader, decoder, index).Read(decoder.layers[index]));
  ABSL_ASSIGN_OR_RETURN(decoder.final_norm,
                        ReadNorm(reader, *decoder.family, Role::kFinalNorm, 0, sizes.hidden));
  if (decoder.purpose == Purpose::kEncoding) {
    reader.Discard(Role::kHead, 0);
    return OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(decoder.head,
                        reader.ReadMatrix(Role::kHead, 0, sizes.vocabulary, sizes.hidden));
  return OkStatus();
}

}  // namespace npuc
