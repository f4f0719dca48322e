#include "frontends/decoder/decoder.h"

#include <utility>

namespace npuc {
namespace {

class LayerReader {
 public:
  LayerReader(RoleReader& reader, int64_t layer, Tensors& tensors)
      : reader_(reader), layer_(layer), tensors_(tensors) {}

  Status Matrix(Role role, int64_t rows, int64_t columns) {
    NPUC_ASSIGN(tensors_.matrices[role], reader_.ReadMatrix(role, layer_, rows, columns));
    return OkStatus();
  }

  Status Gains(std::initializer_list<Role> roles, int64_t size) {
    for (const Role role : roles) {
      NPUC_ASSIGN(Tensor gain, reader_.ReadGain(role, layer_, size));
      tensors_.gains.emplace(role, std::move(gain));
    }
    return OkStatus();
  }

  struct Part {
    Role role;
    std::string_view suffix;
    int64_t rows;
  };

  // Matrices that a family may store as one, in the role `packed`.
  Status Siblings(std::optional<Role> packed, std::initializer_list<Part> parts, int64_t columns) {
    int64_t rows = 0;
    for (const Part& part : parts) {
      if (!packed) NPUC_TRY(Matrix(part.role, part.rows, columns));
      rows += part.rows;
    }
    if (!packed) return OkStatus();
    NPUC_ASSIGN(const Linear whole, reader_.ReadMatrix(*packed, layer_, rows, columns));
    int64_t first = 0;
    for (const Part& part : parts) {
      tensors_.matrices[part.role] = whole.Part(part.suffix, first, part.rows);
      first += part.rows;
    }
    return OkStatus();
  }

 private:
  RoleReader& reader_;
  int64_t layer_;
  Tensors& tensors_;
};

Status ReadLayer(LayerReader layer, const Family& family, const DecoderSizes& sizes) {
  const int64_t wide = sizes.heads * sizes.head_size;
  const int64_t narrow = sizes.kv_heads * sizes.head_size;
  const auto packed = [&](Role role) {
    return family.packs_projections ? std::optional(role) : std::nullopt;
  };
  NPUC_TRY(layer.Gains({Role::kAttentionNorm, Role::kMlpNorm}, sizes.hidden));
  if (family.has_post_norms)
    NPUC_TRY(layer.Gains({Role::kPostAttentionNorm, Role::kPostMlpNorm}, sizes.hidden));
  if (family.has_head_norms)
    NPUC_TRY(layer.Gains({Role::kQueryNorm, Role::kKeyNorm}, sizes.head_size));
  NPUC_TRY(layer.Siblings(
      packed(Role::kQkv),
      {{Role::kQuery, "q", wide}, {Role::kKey, "k", narrow}, {Role::kValue, "v", narrow}},
      sizes.hidden));
  NPUC_TRY(layer.Matrix(Role::kOutput, sizes.hidden, wide));
  NPUC_TRY(layer.Siblings(
      packed(Role::kGateUp),
      {{Role::kGate, "gate", sizes.intermediate}, {Role::kUp, "up", sizes.intermediate}},
      sizes.hidden));
  return layer.Matrix(Role::kDown, sizes.hidden, sizes.intermediate);
}

}  // namespace

Linear Linear::Part(std::string_view suffix, int64_t first, int64_t count) const {
  const auto rows = [&](const Tensor& tensor) {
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
  LayerReader outer(reader, 0, decoder.outer);
  NPUC_TRY(outer.Matrix(Role::kEmbedding, sizes.vocabulary, sizes.hidden));
  for (int64_t layer = 0; layer < sizes.layers; ++layer) {
    NPUC_TRY(ReadLayer({reader, layer, decoder.layers[layer]}, *decoder.family, sizes));
  }
  NPUC_TRY(outer.Gains({Role::kFinalNorm}, sizes.hidden));
  return outer.Matrix(Role::kHead, sizes.vocabulary, sizes.hidden);
}

}  // namespace npuc
