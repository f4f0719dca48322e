#include "frontends/decoder/decoder.h"

#include <array>
#include <utility>

#include "weights/matrix_views.h"

namespace npuc {
namespace {

StatusOr<Norm> ReadNorm(RoleReader& reader, const Family& family, Role role, int64_t layer,
                        int64_t size) {
  ABSL_ASSIGN_OR_RETURN(const Tensor gain, reader.ReadGain(role, layer, size));
  if (family.norms.kind == NormTraits::Kind::kRms) return RmsNorm{gain};
  ABSL_ASSIGN_OR_RETURN(const Tensor offset, reader.ReadOffset(role, layer, size));
  return LayerNorm{gain, offset};
}

// Reads the tensors of one layer.
class LayerReader {
 public:
  LayerReader(RoleReader& reader, const Decoder& decoder, int64_t index)
      : reader_(reader), family_(*decoder.family), sizes_(decoder.sizes), index_(index) {}

  Status Read(Decoder::Layer& layer) {
    ABSL_RETURN_IF_ERROR(ReadBlock(layer.mixer, Role::kMixerInputNorm, Role::kMixerOutputNorm));
    return ReadBlock(layer.feed_forward, Role::kFeedForwardInputNorm, Role::kFeedForwardOutputNorm);
  }

 private:
  template <typename Part>
  Status ReadBlock(Block<Part>& block, Role input_norm, Role output_norm) {
    ABSL_ASSIGN_OR_RETURN(block.input_norm,
                          ReadNorm(reader_, family_, input_norm, index_, sizes_.hidden));
    if (family_.norms.has_output_norms) {
      ABSL_ASSIGN_OR_RETURN(block.output_norm,
                            reader_.ReadGain(output_norm, index_, sizes_.hidden));
    }
    return std::visit([this](auto& part) { return this->ReadPart(part); }, block.part);
  }

  Status ReadPart(SelfAttention& attention) {
    if (family_.attention.has_head_norms) {
      ABSL_ASSIGN_OR_RETURN(attention.query_norm,
                            reader_.ReadGain(Role::kQueryNorm, index_, sizes_.head_size));
      ABSL_ASSIGN_OR_RETURN(attention.key_norm,
                            reader_.ReadGain(Role::kKeyNorm, index_, sizes_.head_size));
    }
    const int64_t query_width = sizes_.heads * sizes_.head_size;
    const int64_t kv_width = sizes_.kv_heads * sizes_.head_size;
    const std::array<Wanted, 3> qkv = {{{attention.query, Role::kQuery, "q", query_width},
                                        {attention.key, Role::kKey, "k", kv_width},
                                        {attention.value, Role::kValue, "v", kv_width}}};
    ABSL_RETURN_IF_ERROR(family_.attention.packs_qkv ? ReadPacked(Role::kQkv, qkv) : ReadEach(qkv));
    ABSL_ASSIGN_OR_RETURN(attention.output,
                          reader_.ReadMatrix(Role::kOutput, index_, sizes_.hidden, query_width));
    return OkStatus();
  }

  Status ReadPart(GatedMlp& mlp) {
    const int64_t width = sizes_.intermediate;
    const std::array<Wanted, 2> gate_up = {
        {{mlp.gate, Role::kGate, "gate", width}, {mlp.up, Role::kUp, "up", width}}};
    ABSL_RETURN_IF_ERROR(family_.mlp.packs_gate_up ? ReadPacked(Role::kGateUp, gate_up)
                                                   : ReadEach(gate_up));
    ABSL_ASSIGN_OR_RETURN(mlp.down, reader_.ReadMatrix(Role::kDown, index_, sizes_.hidden, width));
    return OkStatus();
  }

  Status ReadPart(PlainMlp& mlp) {
    const int64_t width = sizes_.intermediate;
    ABSL_ASSIGN_OR_RETURN(mlp.up, reader_.ReadMatrix(Role::kUp, index_, width, sizes_.hidden));
    ABSL_ASSIGN_OR_RETURN(mlp.down, reader_.ReadMatrix(Role::kDown, index_, sizes_.hidden, width));
    return OkStatus();
  }

  // A matrix of [rows, hidden size] to be read into `linear`.
  struct Wanted {
    Linear& linear;
    Role role;
    // Ends the matrix's name if it is cut from a packed matrix.
    std::string_view suffix;
    int64_t rows;
  };

  Status ReadEach(std::span<const Wanted> matrices) {
    for (const Wanted& each : matrices) {
      ABSL_ASSIGN_OR_RETURN(each.linear,
                            reader_.ReadMatrix(each.role, index_, each.rows, sizes_.hidden));
    }
    return OkStatus();
  }

  // Cuts the matrices, in order, from the rows of one stored matrix.
  Status ReadPacked(Role packed, std::span<const Wanted> matrices) {
    int64_t rows = 0;
    for (const Wanted& each : matrices) rows += each.rows;
    ABSL_ASSIGN_OR_RETURN(const Linear whole,
                          reader_.ReadMatrix(packed, index_, rows, sizes_.hidden));
    int64_t first = 0;
    for (const Wanted& each : matrices) {
      each.linear = whole.Part(each.suffix, first, each.rows);
      first += each.rows;
    }
    return OkStatus();
  }

  RoleReader& reader_;
  const Family& family_;
  const DecoderSizes& sizes_;
  int64_t index_;
};

}  // namespace

Linear Linear::Part(std::string_view suffix, int64_t first, int64_t count) const {
  const auto rows = [&](const Tensor& tensor) {
    if (IsTransposed(tensor)) return Transposed(Columns(Transposed(tensor), first, count));
    Tensor::Dims dims = tensor.dims();
    const int64_t width = tensor.element_count() / std::exchange(dims[0], count);
    return tensor.Slice(first * width, count * width).Reshaped(std::move(dims));
  };
  Linear part = *this;
  part.name = StrCat(name, ".", suffix);
  if (floats) part.floats = rows(*floats);
  if (bias) part.bias = rows(*bias);
  if (blocks) {
    part.blocks = {blocks->k, count, blocks->block_size, rows(blocks->quants),
                   rows(blocks->scales)};
    if (blocks->zero_points) part.blocks->zero_points = rows(*blocks->zero_points);
  }
  return part;
}

std::vector<const Linear*> Decoder::Layer::matrices() const {
  std::vector<const Linear*> all;
  const auto append = [&](const auto& part) {
    for (const Linear* matrix : part.matrices()) all.push_back(matrix);
  };
  std::visit(append, mixer.part);
  std::visit(append, feed_forward.part);
  return all;
}

Status CheckSizes(const DecoderSizes& sizes) {
  constexpr int64_t kMostLayers = 1 << 14;
  constexpr int64_t kLargestHead = 1 << 12;
  if (sizes.layers > kMostLayers)
    return BadInput("it has ", sizes.layers, " layers; npuc takes at most ", kMostLayers);
  if (sizes.heads % sizes.kv_heads != 0) {
    return BadInput("its ", sizes.heads, " heads are no multiple of its ", sizes.kv_heads,
                    " key and value heads");
  }
  if (sizes.head_size % 8 != 0 || sizes.head_size == 0 || sizes.head_size > kLargestHead) {
    return BadInput("its head size is ", sizes.head_size,
                    ", but GroupQueryAttention takes only multiples of 8, up to ", kLargestHead);
  }
  return OkStatus();
}

Status ReadTensors(RoleReader& reader, Decoder& decoder) {
  const DecoderSizes& sizes = decoder.sizes;
  ABSL_ASSIGN_OR_RETURN(decoder.embedding,
                        reader.ReadMatrix(Role::kEmbedding, 0, sizes.vocabulary, sizes.hidden));
  if (decoder.family->positions == Positions::kLearned) {
    ABSL_ASSIGN_OR_RETURN(decoder.positions,
                          reader.ReadMatrix(Role::kPositions, 0, sizes.context, sizes.hidden));
  }
  for (int64_t index = 0; index < sizes.layers; ++index)
    ABSL_RETURN_IF_ERROR(LayerReader(reader, decoder, index).Read(decoder.layers[index]));
  ABSL_ASSIGN_OR_RETURN(decoder.final_norm,
                        ReadNorm(reader, *decoder.family, Role::kFinalNorm, 0, sizes.hidden));
  ABSL_ASSIGN_OR_RETURN(decoder.head,
                        reader.ReadMatrix(Role::kHead, 0, sizes.vocabulary, sizes.hidden));
  return OkStatus();
}

}  // namespace npuc
