#include "weights/formats/ggml_blocks.h"

#include <algorithm>
#include <cstring>

#include "support/half.h"
#include "weights/formats/codebooks.h"
#include "weights/views/rows.h"

namespace npuc::ggml {
namespace {

template <typename T>
T Load(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

float Half(const uint8_t* bytes) { return Fp16ToFloat(Load<uint16_t>(bytes)); }

// The types of 32 weights: a scale, maybe an offset, maybe the fifth bits, and 16 bytes of which
// byte j holds the weights j and j + 16.
template <bool kHasOffset, bool kHasFifthBits>
void DecodeNibbles(const uint8_t* __restrict block, float* __restrict out) {
  const float scale = Half(block);
  const float offset = kHasOffset ? Half(block + 2) : 0;
  const uint8_t* next = block + (kHasOffset ? 4 : 2);
  const uint32_t fifth = kHasFifthBits ? Load<uint32_t>(next) : 0;
  const uint8_t* quants = next + (kHasFifthBits ? 4 : 0);
  constexpr int kZero = kHasOffset ? 0 : kHasFifthBits ? 16 : 8;
  for (int half = 0; half < 2; ++half) {
    for (int j = 0; j < 16; ++j) {
      const int value =
          (quants[j] >> 4 * half & 15) | ((fifth >> (16 * half + j) & 1) != 0 ? 16 : 0);
      out[16 * half + j] = scale * static_cast<float>(value - kZero) + offset;
    }
  }
}

void DecodeBytes(const uint8_t* __restrict block, float* __restrict out) {
  const float scale = Half(block);
  for (int i = 0; i < 32; ++i)
    out[i] = scale * static_cast<float>(static_cast<int8_t>(block[2 + i]));
}

// Q4_K and Q5_K: eight parts of 32 weights, each with a 6-bit scale and a 6-bit minimum.
template <bool kHasFifthBits>
void DecodeParts(const uint8_t* __restrict block, float* __restrict out) {
  const uint8_t* packed = block + 4;
  const uint8_t* fifth = block + 16;
  const uint8_t* quants = fifth + (kHasFifthBits ? 32 : 0);
  for (int part = 0; part < 8; ++part) {
    const int step =
        part < 4 ? packed[part] & 63 : (packed[part + 4] & 15) | packed[part - 4] >> 6 << 4;
    const int least =
        part < 4 ? packed[part + 4] & 63 : packed[part + 4] >> 4 | packed[part] >> 6 << 4;
    const float scale = Half(block) * static_cast<float>(step);
    const float offset = Half(block + 2) * static_cast<float>(least);
    for (int i = 0; i < 32; ++i) {
      const int value = (quants[part / 2 * 32 + i] >> part % 2 * 4 & 15) |
                        (kHasFifthBits ? (fifth[i] >> part & 1) << 4 : 0);
      out[32 * part + i] = scale * static_cast<float>(value) - offset;
    }
  }
}

// Q6_K: sixteen parts of 16 weights, each with an 8-bit scale.
void DecodeSixBits(const uint8_t* __restrict block, float* __restrict out) {
  for (int part = 0; part < 16; ++part) {
    const int half = part / 8;
    const int group = part / 2 % 4;
    const uint8_t* low = &block[64 * half + group % 2 * 32 + part % 2 * 16];
    const uint8_t* high = &block[128 + 32 * half + part % 2 * 16];
    const float scale =
        Half(block + 208) * static_cast<float>(static_cast<int8_t>(block[192 + part]));
    for (int i = 0; i < 16; ++i) {
      const int value = (low[i] >> group / 2 * 4 & 15) | (high[i] >> 2 * group & 3) << 4;
      out[16 * part + i] = scale * static_cast<float>(value - 32);
    }
  }
}

// Weight i of a block of Q2_K or Q3_K: each byte holds two bits of four weights that are 32 apart.
int TwoBits(const uint8_t* quants, int i) {
  return quants[i / 128 * 32 + i % 32] >> i / 32 % 4 * 2 & 3;
}

// Q2_K: sixteen parts of 16 weights, each with a 4-bit scale and a 4-bit minimum.
void DecodeTwoBits(const uint8_t* __restrict block, float* __restrict out) {
  for (int part = 0; part < 16; ++part) {
    const float scale = Half(block + 80) * static_cast<float>(block[part] & 15);
    const float offset = Half(block + 82) * static_cast<float>(block[part] >> 4);
    for (int i = 16 * part; i < 16 * part + 16; ++i)
      out[i] = scale * static_cast<float>(TwoBits(block + 16, i)) - offset;
  }
}

// Q3_K: sixteen parts of 16 weights, each with a 6-bit scale. The third bits come first.
void DecodeThreeBits(const uint8_t* __restrict block, float* __restrict out) {
  const uint8_t* packed = block + 96;
  for (int part = 0; part < 16; ++part) {
    const int step =
        (packed[part % 8] >> part / 8 * 4 & 15) | (packed[8 + part % 4] >> part / 4 * 2 & 3) << 4;
    const float scale = Half(block + 108) * static_cast<float>(step - 32);
    for (int i = 16 * part; i < 16 * part + 16; ++i) {
      const int value = TwoBits(block + 32, i) | (block[i % 32] >> i / 32 & 1) << 2;
      out[i] = scale * static_cast<float>(value - 4);
    }
  }
}

// 32 weights of an IQ4 type, whose nibbles pick from levels that lie closer together near 0.
void DecodeLevels(float scale, const uint8_t* __restrict quants, float* __restrict out) {
  constexpr float kLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                               1,    13,   25,  38,  53,  69,  89,  113};
  for (int j = 0; j < 16; ++j) {
    out[j] = scale * kLevels[quants[j] & 15];
    out[j + 16] = scale * kLevels[quants[j] >> 4];
  }
}

void DecodeIq4Nl(const uint8_t* block, float* out) { DecodeLevels(Half(block), block + 2, out); }

// IQ4_XS: eight parts of 32 weights, each with a 6-bit scale.
void DecodeIq4Xs(const uint8_t* block, float* out) {
  const auto high = Load<uint16_t>(block + 2);
  for (int part = 0; part < 8; ++part) {
    const int step = (block[4 + part / 2] >> part % 2 * 4 & 15) | (high >> 2 * part & 3) << 4;
    DecodeLevels(Half(block) * static_cast<float>(step - 32), &block[8 + 16 * part],
                 &out[32 * part]);
  }
}

// 2 * `half` codes of FP4: the first half in the low nibbles, and the second in the high ones.
void DecodeFp4(float scale, const uint8_t* pairs, int half, float* out) {
  for (int j = 0; j < half; ++j) {
    out[j] = scale * kE2m1[pairs[j] & 15];
    out[j + half] = scale * kE2m1[pairs[j] >> 4];
  }
}

void DecodeMxfp4(const uint8_t* block, float* out) {
  DecodeFp4(E8m0()[block[0]], &block[1], 16, out);
}

void DecodeNvfp4(const uint8_t* block, float* out) {
  for (int part = 0; part < 4; ++part) {
    // ggml ignores the sign of a scale, and takes its NaN for 0.
    const int code = block[part] & 0x7F;
    DecodeFp4(code == 0x7F ? 0 : E4m3()[code], &block[4 + 8 * part], 8, &out[16 * part]);
  }
}

constexpr DType kBlocks = DType::kUnknown;
constexpr uint32_t kExactId = 2;

constexpr BlockType kTypes[] = {
    {0, "F32", 1, 4, DType::kFloat32},
    {1, "F16", 1, 2, DType::kFloat16},
    {30, "BF16", 1, 2, DType::kBfloat16},
    {kExactId, "Q4_0", 32, 18, kBlocks, DecodeNibbles<false, false>},
    {3, "Q4_1", 32, 20, kBlocks, DecodeNibbles<true, false>},
    {6, "Q5_0", 32, 22, kBlocks, DecodeNibbles<false, true>},
    {7, "Q5_1", 32, 24, kBlocks, DecodeNibbles<true, true>},
    {8, "Q8_0", 32, 34, kBlocks, DecodeBytes},
    {12, "Q4_K", 256, 144, kBlocks, DecodeParts<false>},
    {13, "Q5_K", 256, 176, kBlocks, DecodeParts<true>},
    {14, "Q6_K", 256, 210, kBlocks, DecodeSixBits},
    {10, "Q2_K", 256, 84, kBlocks, DecodeTwoBits},
    {11, "Q3_K", 256, 110, kBlocks, DecodeThreeBits},
    {20, "IQ4_NL", 32, 18, kBlocks, DecodeIq4Nl},
    {23, "IQ4_XS", 256, 136, kBlocks, DecodeIq4Xs},
    {16, "IQ2_XXS", 256, 66},
    {17, "IQ2_XS", 256, 74},
    {18, "IQ3_XXS", 256, 98},
    {19, "IQ1_S", 256, 50},
    {21, "IQ3_S", 256, 110},
    {22, "IQ2_S", 256, 82},
    {24, "I8", 1, 1},
    {25, "I16", 1, 2},
    {26, "I32", 1, 4},
    {27, "I64", 1, 8},
    {28, "F64", 1, 8},
    {29, "IQ1_M", 256, 56},
    {34, "TQ1_0", 256, 54},
    {35, "TQ2_0", 256, 66},
    {39, "MXFP4", 32, 17, kBlocks, DecodeMxfp4},
    {40, "NVFP4", 64, 36, kBlocks, DecodeNvfp4},
    {41, "Q1_0", 128, 18},
};

// Makes `size` bytes of each stored block.
class BlockMap final : public RowRecipe {
 public:
  using Convert = void (*)(const BlockType& type, const uint8_t* block, uint8_t* out);

  BlockMap(Tensor rows, const BlockType& type, uint64_t size, Convert convert)
      : RowRecipe(size), rows_(std::move(rows)), type_(type), convert_(convert) {}

  std::string Describe() const override {
    return StrCat(type_.name, "(", rows_.recipe().Describe(), ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    const Scratch blocks(count * type_.bytes);
    ABSL_RETURN_IF_ERROR(rows_.Read(first * type_.bytes, blocks.bytes()));
    for (int64_t i = 0; i < count; ++i)
      convert_(type_, blocks.data() + i * type_.bytes, &out[i * row_bytes()]);
    return OkStatus();
  }

  Tensor rows_;
  const BlockType& type_;
  Convert convert_;
};

void TakeFloats(const BlockType& type, const uint8_t* block, uint8_t* out) {
  type.decode(block, reinterpret_cast<float*>(out));
}

void TakeScale(const BlockType& /*type*/, const uint8_t* block, uint8_t* out) {
  std::memcpy(out, block, 2);
}

// The low nibbles of eight bytes, side by side.
uint32_t Gathered(uint64_t bytes) {
  bytes &= 0x0F0F0F0F0F0F0F0F;
  bytes = (bytes | bytes >> 4) & 0x00FF00FF00FF00FF;
  bytes = (bytes | bytes >> 8) & 0x0000FFFF0000FFFF;
  return static_cast<uint32_t>(bytes | bytes >> 16);
}

void TakeQuants(const BlockType& /*type*/, const uint8_t* block, uint8_t* out) {
  const auto first = Load<uint64_t>(block + 2);
  const auto second = Load<uint64_t>(block + 10);
  const uint32_t words[] = {Gathered(first), Gathered(second), Gathered(first >> 4),
                            Gathered(second >> 4)};
  std::memcpy(out, words, sizeof(words));
}

}  // namespace

const BlockType* FindBlockType(uint32_t id) {
  const auto* found = std::ranges::find(kTypes, id, &BlockType::id);
  return found == std::end(kTypes) ? nullptr : found;
}

const BlockType* FindBlockType(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &BlockType::name);
  return found == std::end(kTypes) ? nullptr : found;
}

Tensor Decoded(const Tensor& rows, const BlockType& type) {
  Tensor::Dims dims = {rows.dims()[0], rows.dims()[1] / type.bytes * type.weights};
  if (!type.decode) return rows.Viewed(type.plain, std::move(dims));
  return {DType::kFloat32, std::move(dims),
          std::make_shared<BlockMap>(rows, type, type.weights * sizeof(float), TakeFloats)};
}

std::optional<QuantizedMatrix> AsQuantized(const Tensor& rows, const BlockType& type) {
  if (type.id != kExactId) return std::nullopt;
  const int64_t n = rows.dims()[0];
  const int64_t blocks = rows.dims()[1] / type.bytes;
  return QuantizedMatrix{
      .k = blocks * type.weights,
      .n = n,
      .block_size = type.weights,
      .quants = {DType::kUint8,
                 {n, blocks, 16},
                 std::make_shared<BlockMap>(rows, type, 16, TakeQuants)},
      .scales = {
          DType::kFloat16, {n, blocks}, std::make_shared<BlockMap>(rows, type, 2, TakeScale)}};
}

}  // namespace npuc::ggml
