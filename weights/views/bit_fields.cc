#include "weights/views/bit_fields.h"

#include <cstring>

#include "weights/views/rows.h"

namespace npuc {
namespace {

// Both recipes work on runs of eight elements, which fill whole bytes. The last may be short.
StatusOr<std::vector<uint8_t>> ReadRuns(const Tensor& tensor, uint64_t run_bytes, int64_t first,
                                        int64_t count) {
  std::vector<uint8_t> runs(count * run_bytes);
  const uint64_t size = std::min<uint64_t>(runs.size(), tensor.byte_size() - first * run_bytes);
  ABSL_RETURN_IF_ERROR(tensor.Read(first * run_bytes, MutableBytes(runs).first(size)));
  return runs;
}

template <int Bits>
class Packing final : public RowRecipe {
 public:
  explicit Packing(Tensor bytes) : RowRecipe(Bits), bytes_(std::move(bytes)) {}

  std::string Describe() const override { return StrCat("pack(", bytes_.recipe().Describe(), ")"); }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    ABSL_ASSIGN_OR_RETURN(const std::vector<uint8_t> runs, ReadRuns(bytes_, 8, first, count));
    for (int64_t run = 0; run < count; ++run) {
      uint64_t word = 0;
      std::memcpy(&word, &runs[8 * run], 8);
      // Closes the gaps between neighbours, then between pairs, then between fours.
      word = (word & 0x00FF00FF00FF00FF) | (word & 0xFF00FF00FF00FF00) >> (8 - Bits);
      word = (word & 0x0000FFFF0000FFFF) | (word & 0xFFFF0000FFFF0000) >> 2 * (8 - Bits);
      word = (word & 0x00000000FFFFFFFF) | (word & 0xFFFFFFFF00000000) >> 4 * (8 - Bits);
      std::memcpy(&out[Bits * run], &word, Bits);
    }
    return OkStatus();
  }

  Tensor bytes_;
};

class Unpacking final : public RowRecipe {
 public:
  explicit Unpacking(Tensor fields) : RowRecipe(8), fields_(std::move(fields)) {}

  std::string Describe() const override {
    return StrCat("unpack(", fields_.recipe().Describe(), ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    const int bits = BitWidth(fields_.dtype());
    const uint64_t sign = fields_.dtype() == DType::kInt4 ? 8 : 0;
    ABSL_ASSIGN_OR_RETURN(const std::vector<uint8_t> runs, ReadRuns(fields_, bits, first, count));
    for (int64_t run = 0; run < count; ++run) {
      uint64_t word = 0;
      std::memcpy(&word, &runs[bits * run], bits);
      for (int i = 0; i < 8; ++i, word >>= bits)
        out[8 * run + i] = static_cast<uint8_t>(((word & ((1U << bits) - 1)) ^ sign) - sign);
    }
    return OkStatus();
  }

  Tensor fields_;
};

class WordFields final : public RowRecipe {
 public:
  WordFields(Tensor words, int bits, int64_t columns, bool adds_one)
      : RowRecipe(columns), words_(std::move(words)), bits_(bits), adds_one_(adds_one) {}

  std::string Describe() const override {
    return StrCat("fields(", words_.recipe().Describe(), ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    const int64_t pitch = words_.dims()[1];
    ABSL_ASSIGN_OR_RETURN(const auto words,
                          ReadElements<uint32_t>(words_, first * pitch, count * pitch));
    for (int64_t row = 0; row < count; ++row)
      Unpack(&words[row * pitch], out.subspan(row * row_bytes(), row_bytes()));
    return OkStatus();
  }

  void Unpack(const uint32_t* next, MutableBytes fields) const {
    const int bits = bits_;
    const uint32_t mask = (1U << bits) - 1;
    const uint32_t added = adds_one_ ? 1 : 0;
    uint64_t stream = 0;
    int available = 0;
    uint32_t carry = 0;
    for (uint8_t& field : fields) {
      if (available < bits) {
        if (available == 0) carry = 0;
        stream |= uint64_t{*next++} << available;
        available += 32;
      }
      const uint32_t sum = (stream & mask) + added + carry;
      field = sum & mask;
      carry = sum >> bits;
      stream >>= bits;
      available -= bits;
    }
  }

  Tensor words_;
  int bits_;
  bool adds_one_;
};

class SignFlip final : public Recipe {
 public:
  SignFlip(Tensor source, uint8_t signs) : source_(std::move(source)), signs_(signs) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    ABSL_RETURN_IF_ERROR(source_.Read(offset, out));
    // Runs of a fixed length, which the compiler turns into vector code.
    constexpr size_t kRun = 64;
    const uint8_t signs = signs_;
    for (; out.size() >= kRun; out = out.subspan(kRun)) {
      for (uint8_t& byte : out.first<kRun>()) byte ^= signs;
    }
    for (uint8_t& byte : out) byte ^= signs;
    return OkStatus();
  }

  std::string Describe() const override {
    return StrCat("flip_signs(", source_.recipe().Describe(), ")");
  }
  uint64_t granule() const override { return source_.recipe().granule(); }

 private:
  Tensor source_;
  uint8_t signs_;
};

}  // namespace

Tensor Packed(const Tensor& bytes, DType dtype) {
  if (BitWidth(dtype) == 8) return bytes;
  if (BitWidth(dtype) == 6) return {dtype, bytes.dims(), std::make_shared<Packing<6>>(bytes)};
  return {dtype, bytes.dims(), std::make_shared<Packing<4>>(bytes)};
}

Tensor Unpacked(const Tensor& fields) {
  if (BitWidth(fields.dtype()) == 8) return fields;
  return {fields.dtype() == DType::kInt4 ? DType::kInt8 : DType::kUint8, fields.dims(),
          std::make_shared<Unpacking>(fields)};
}

Tensor FieldsOfWords(const Tensor& words, int bits, int64_t columns, bool adds_one) {
  const Tensor::Dims dims = {words.dims()[0], columns};
  if (bits == 8 && !adds_one && columns % 4 == 0) return words.Viewed(DType::kUint8, dims);
  return {DType::kUint8, dims, std::make_shared<WordFields>(words, bits, columns, adds_one)};
}

Tensor WithSignsFlipped(const Tensor& tensor, int bits) {
  return {tensor.dtype(), tensor.dims(),
          std::make_shared<SignFlip>(tensor, bits == 4 ? 0x88 : 0x80)};
}

}  // namespace npuc
