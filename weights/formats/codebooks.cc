#include "weights/formats/codebooks.h"

#include <cmath>

#include "support/half.h"
#include "weights/views/rows.h"

namespace npuc {
namespace {

template <typename Function>
auto ForEachByte(Function value_of) {
  std::array<decltype(value_of(0)), 256> table{};
  for (int byte = 0; byte < 256; ++byte) table[byte] = value_of(byte);
  return table;
}

// Replaces each byte with its entry in a table. A "row" of this recipe is an entry.
template <typename Entry>
class Lookup final : public RowRecipe {
 public:
  using Table = std::array<Entry, 256>;

  Lookup(Tensor bytes, const Table& table)
      : RowRecipe(sizeof(Entry)), bytes_(std::move(bytes)), table_(table) {}

  std::string Describe() const override {
    return StrCat("lookup(", bytes_.recipe().Describe(), ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    const Scratch scratch(count);
    ABSL_RETURN_IF_ERROR(bytes_.Read(first, scratch.bytes()));
    const uint8_t* bytes = scratch.data();
    Entry* entries = ElementsIn<Entry>(out).data();
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) entries[i] = table_[bytes[i]];
    return OkStatus();
  }

  Tensor bytes_;
  Table table_;
};

}  // namespace

// It has no infinity, and one NaN of each sign.
const ByteCodebook& E4m3() {
  static const ByteCodebook codebook = ForEachByte([](int code) {
    // As fp16 the same fields are 2^8 times too small, since its exponent's bias is 15 and not 7.
    const auto half = static_cast<uint16_t>((code & 0x80) << 8 | (code & 0x7F) << 7);
    return (code & 0x7F) == 0x7F ? NAN : Fp16ToFloat(half) * 0x1p8F;
  });
  return codebook;
}

const ByteCodebook& E5m2() {
  static const ByteCodebook codebook =
      ForEachByte([](int code) { return Fp16ToFloat(static_cast<uint16_t>(code << 8)); });
  return codebook;
}

const ByteCodebook& E8m0() {
  static const ByteCodebook codebook =
      ForEachByte([](int code) { return std::ldexp(1.0F, code - 127); });
  return codebook;
}

Tensor LookedUp(const Tensor& codes, const ByteCodebook& codebook) {
  return {DType::kFloat32, codes.dims(), std::make_shared<Lookup<float>>(codes, codebook)};
}

Tensor IntegersAsFloats(const Tensor& integers) {
  const int sign = integers.dtype() == DType::kInt8 ? 0x80 : 0;
  return LookedUp(integers,
                  ForEachByte([&](int code) { return static_cast<float>((code ^ sign) - sign); }));
}

Tensor LookedUp(const Tensor& pairs, std::span<const float, 16> codebook, FirstNibble first,
                Tensor::Dims dims) {
  using Pair = std::array<float, 2>;
  const auto table = ForEachByte([&](int byte) {
    const float low = codebook[byte & 15];
    const float high = codebook[byte >> 4];
    return first == FirstNibble::kLow ? Pair{low, high} : Pair{high, low};
  });
  return {DType::kFloat32, std::move(dims), std::make_shared<Lookup<Pair>>(pairs, table)};
}

}  // namespace npuc
