#include "frontends/checkpoint/quantized/bitsandbytes.h"

#include <absl/strings/ascii.h>

#include "frontends/keys.h"
#include "ir/analysis/dense.h"
#include "support/json.h"
#include "weights/formats/codebooks.h"
#include "weights/formats/dequantize.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

template <size_t kSize>
StatusOr<std::array<float, kSize>> TakeCodebook(const std::string& name, StoredTensors& tensors) {
  ABSL_ASSIGN_OR_RETURN(const Tensor stored, tensors.TakeData(name, {int64_t{kSize}}));
  std::array<float, kSize> codebook{};
  ABSL_RETURN_IF_ERROR(Within(CastFinite(stored, DType::kFloat32).Read(0, WritableBytes(codebook)),
                              "the tensor '", name, "'"));
  return codebook;
}

// Blocks run through the flattened matrix, whatever its rows.
Tensor InBlocks(const Tensor& values, const Tensor& scales, int64_t block_size) {
  return DequantizedTiles(values.Reshaped({1, values.element_count()}),
                          scales.Reshaped({1, scales.element_count()}), std::nullopt, 1, block_size)
      .Reshaped(values.dims());
}

// The shape and the block sizes are JSON, in a tensor of bytes.
StatusOr<Keys> TakeState(const StoredTensor& stored, StoredTensors& tensors) {
  ABSL_ASSIGN_OR_RETURN(const Tensor bytes, tensors.TakeData(stored.name, stored.dims, "U8"));
  const std::string place = StrCat("the tensor '", stored.name, "'");
  ABSL_ASSIGN_OR_RETURN(Json state,
                        Within(ParseJsonObject(bytes.SmallBytes().value_or("")), place));
  return Keys(std::move(state), place);
}

// With double quantization, the scales are themselves bytes in blocks, around their mean.
StatusOr<Tensor> TakeAbsmax(const std::string& weight, int64_t blocks, const Keys& state,
                            StoredTensors& tensors) {
  if (!state.Has("nested_blocksize")) return tensors.TakeData(weight + ".absmax", {blocks});
  const int64_t block_size = state.Size("nested_blocksize");
  const double mean = state.Shown("nested_offset") == "0.0" ? 0 : state.Positive("nested_offset");
  ABSL_RETURN_IF_ERROR(state.status());
  ABSL_ASSIGN_OR_RETURN(const Tensor codes, tensors.TakeData(weight + ".absmax", {blocks}, "U8"));
  ABSL_ASSIGN_OR_RETURN(const auto codebook,
                        TakeCodebook<256>(weight + ".nested_quant_map", tensors));
  ABSL_ASSIGN_OR_RETURN(const Tensor scales,
                        tensors.TakeData(weight + ".nested_absmax", {CeilDiv(blocks, block_size)}));
  return Shifted(InBlocks(LookedUp(codes, codebook), scales, block_size), static_cast<float>(mean));
}

StatusOr<Tensor> DecodeFourBits(const StoredTensor& weight, const StoredTensor& stored_state,
                                StoredTensors& tensors) {
  ABSL_ASSIGN_OR_RETURN(const Keys state, TakeState(stored_state, tensors));
  const Ints dims = state.Integers("shape");
  const int64_t block_size = state.Size("blocksize");
  // The bytes may be saved as any type, so that FSDP shards them with the floats.
  const auto bytes = static_cast<int64_t>(weight.data.byte_size());
  if (bytes == 0 || !Tensor::ByteSize(DType::kFloat32, dims) ||
      CeilDiv(ElementCount(dims), 2) != bytes)
    state.Refuse("shape", StrCat("the weights have ", bytes, " bytes"));
  ABSL_RETURN_IF_ERROR(state.status());
  ABSL_ASSIGN_OR_RETURN(const auto codebook, TakeCodebook<16>(weight.name + ".quant_map", tensors));
  ABSL_ASSIGN_OR_RETURN(
      const Tensor scales,
      TakeAbsmax(weight.name, CeilDiv(ElementCount(dims), block_size), state, tensors));
  return InBlocks(LookedUp(weight.data, codebook, FirstNibble::kHigh, dims), scales, block_size);
}

// `prefix` is the module's name with its dot. SCB holds the largest size in each row.
StatusOr<Tensor> DecodeEightBits(const StoredTensor& weight, const std::string& prefix,
                                 StoredTensors& tensors) {
  const StoredTensor* format = tensors.TakeIfAny(prefix + "weight_format");
  if (format && !format->data.IsFilledWith(0))
    return BadInput("the tensor '", weight.name, "' is tiled for a GPU, and not stored by row");
  const int64_t rows = weight.dims[0];
  ABSL_ASSIGN_OR_RETURN(const Tensor sizes, tensors.TakeData(prefix + "SCB", {rows}));
  const Tensor scales = Scaled(CastFinite(sizes, DType::kFloat32), 1.0F / 127);
  return DequantizedTiles(weight.data, scales.Reshaped({rows, 1}), std::nullopt, 1, weight.dims[1]);
}

}  // namespace

StatusOr<std::optional<StoredTensor>> DecodeBitsAndBytes(const StoredTensor& weight,
                                                         StoredTensors& tensors) {
  if (!weight.name.ends_with(".weight")) return std::nullopt;
  for (const std::string_view type : {"nf4", "fp4"}) {
    const StoredTensor* state =
        tensors.Find(StrCat(weight.name, ".quant_state.bitsandbytes__", type));
    if (!state) continue;
    ABSL_ASSIGN_OR_RETURN(const Tensor values, DecodeFourBits(weight, *state, tensors));
    return StoredTensor{weight.name, absl::AsciiStrToUpper(type), values.dims(), values};
  }
  const std::string prefix = weight.name.substr(0, weight.name.rfind('.') + 1);
  if (weight.type != "I8" || weight.dims.size() != 2 || weight.data.element_count() == 0 ||
      !tensors.Find(prefix + "SCB"))
    return std::nullopt;
  ABSL_ASSIGN_OR_RETURN(const Tensor values, DecodeEightBits(weight, prefix, tensors));
  return StoredTensor{weight.name, "INT8", weight.dims, values};
}

}  // namespace npuc
