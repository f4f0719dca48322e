#include "ir/tensor.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "support/half.h"
#include "support/paths.h"
#include "support/system.h"

namespace npuc {
namespace {

class InlineBytes final : public Recipe {
 public:
  explicit InlineBytes(std::string bytes) : bytes_(std::move(bytes)) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    std::memcpy(out.data(), bytes_.data() + offset, out.size());
    return OkStatus();
  }
  std::string Describe() const override { return "inline"; }

 private:
  std::string bytes_;
};

class FileRange final : public Recipe {
 public:
  FileRange(std::shared_ptr<const File> file, uint64_t start)
      : file_(std::move(file)), start_(start) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    return file_->ReadAt(start_ + offset, out);
  }
  std::string Describe() const override {
    return StrCat("file(", PathText(file_->path().filename()), "+", start_, ")");
  }
  std::optional<FilePlace> place() const override { return FilePlace{file_->path(), start_}; }

 private:
  std::shared_ptr<const File> file_;
  uint64_t start_;
};

class Fill final : public Recipe {
 public:
  explicit Fill(uint8_t byte) : byte_(byte) {}

  Status Read(uint64_t /*offset*/, MutableBytes out) const override {
    std::ranges::fill(out, byte_);
    return OkStatus();
  }
  std::string Describe() const override {
    return StrCat("fill(0x", absl::Hex(byte_, absl::kZeroPad2), ")");
  }
  std::optional<uint8_t> fill() const override { return byte_; }

 private:
  uint8_t byte_;
};

class Part final : public Recipe {
 public:
  Part(Tensor whole, uint64_t start) : whole_(std::move(whole)), start_(start) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    return whole_.Read(start_ + offset, out);
  }
  std::string Describe() const override {
    return StrCat("slice(", whole_.recipe().Describe(), "+", start_, ")");
  }
  std::optional<uint8_t> fill() const override { return whole_.recipe().fill(); }

 private:
  Tensor whole_;
  uint64_t start_;
};

class Concatenation final : public Recipe {
 public:
  explicit Concatenation(std::vector<Tensor> parts) : parts_(std::move(parts)) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    for (const Tensor& part : parts_) {
      const uint64_t skipped = std::min(offset, part.byte_size());
      const uint64_t count = std::min<uint64_t>(out.size(), part.byte_size() - skipped);
      if (count > 0) ABSL_RETURN_IF_ERROR(part.Read(skipped, out.first(count)));
      offset -= skipped;
      out = out.subspan(count);
    }
    return OkStatus();
  }
  std::string Describe() const override {
    const auto describe = [](std::string* out, const Tensor& part) {
      *out += part.recipe().Describe();
    };
    return StrCat("concat(", absl::StrJoin(parts_, ", ", describe), ")");
  }

 private:
  std::vector<Tensor> parts_;
};

template <typename T>
std::string Encode(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <typename Stored, typename Result, typename Convert = std::identity>
std::optional<std::vector<Result>> Decode(const Tensor& tensor, Convert convert = {}) {
  if (tensor.byte_size() > Tensor::kSmallBytes) return std::nullopt;
  std::vector<Stored> stored(tensor.element_count());
  if (!tensor.Read(0, WritableBytes(stored)).ok()) return std::nullopt;
  std::vector<Result> values(stored.size());
  std::ranges::transform(stored, values.begin(), convert);
  return values;
}

}  // namespace

std::optional<uint64_t> Tensor::ByteSize(DType dtype, std::span<const int64_t> dims) {
  constexpr int64_t kMostElements = int64_t{1} << 50;
  int64_t count = 1;
  bool empty = false;
  for (const int64_t dim : dims) {
    if (dim < 0 || dim > kMostElements / count) return std::nullopt;
    empty |= dim == 0;
    count *= std::max<int64_t>(dim, 1);
  }
  return empty ? 0 : CeilDiv<uint64_t>(count * BitWidth(dtype), 8);
}

Tensor::Tensor(DType dtype, Dims dims, std::shared_ptr<const Recipe> recipe)
    : dtype_(dtype),
      shared_(std::make_shared<const Shared>(
          Shared{ByteSize(dtype, dims).value_or(0), std::move(dims), std::move(recipe)})) {}

Tensor Tensor::FromBytes(DType dtype, Dims dims, std::string bytes) {
  return {dtype, std::move(dims), std::make_shared<InlineBytes>(std::move(bytes))};
}

Tensor Tensor::FromFile(DType dtype, Dims dims, std::shared_ptr<const File> file, uint64_t offset) {
  return {dtype, std::move(dims), std::make_shared<FileRange>(std::move(file), offset)};
}

Tensor Tensor::Filled(DType dtype, Dims dims, uint8_t byte) {
  return {dtype, std::move(dims), std::make_shared<Fill>(byte)};
}

Tensor Tensor::FromInts(Dims dims, std::span<const int64_t> values) {
  return FromBytes(DType::kInt64, std::move(dims), Encode(values));
}

Tensor Tensor::FromFloats(DType dtype, Dims dims, std::span<const float> values) {
  if (dtype == DType::kFloat32) return FromBytes(dtype, std::move(dims), Encode(values));
  std::vector<uint16_t> halves(values.size());
  std::ranges::transform(values, halves.begin(),
                         dtype == DType::kFloat16 ? FloatToFp16 : FloatToBf16);
  return FromBytes(dtype, std::move(dims), Encode<uint16_t>(halves));
}

Tensor Tensor::Concat(Dims dims, std::vector<Tensor> parts) {
  const DType dtype = parts.front().dtype();
  const std::optional<uint8_t> fill = parts.front().recipe().fill();
  const auto same_fill = [&](const Tensor& part) { return part.recipe().fill() == fill; };
  if (fill && std::ranges::all_of(parts, same_fill)) return Filled(dtype, std::move(dims), *fill);
  return {dtype, std::move(dims), std::make_shared<Concatenation>(std::move(parts))};
}

Tensor Tensor::Slice(int64_t first, int64_t count) const {
  return {dtype_, {count}, std::make_shared<Part>(*this, first * BitWidth(dtype_) / 8)};
}

int64_t Tensor::element_count() const {
  return std::reduce(dims().begin(), dims().end(), int64_t{1}, std::multiplies());
}

Status Tensor::Read(uint64_t offset, MutableBytes out) const {
  if (!InBounds(offset, out.size(), byte_size())) return Bug("read past the end of a tensor");
  return out.empty() ? OkStatus() : recipe().Read(offset, out);
}

std::optional<std::string> Tensor::SmallBytes() const {
  if (byte_size() > kSmallBytes) return std::nullopt;
  std::string bytes(byte_size(), '\0');
  if (!Read(0, WritableBytes(bytes)).ok()) return std::nullopt;
  return bytes;
}

std::optional<std::vector<int64_t>> Tensor::SmallInts() const {
  if (dtype_ == DType::kInt64) return Decode<int64_t, int64_t>(*this);
  if (dtype_ == DType::kInt32) return Decode<int32_t, int64_t>(*this);
  return std::nullopt;
}

std::optional<std::vector<float>> Tensor::SmallFloats() const {
  if (dtype_ == DType::kFloat32) return Decode<float, float>(*this);
  if (dtype_ == DType::kFloat16) return Decode<uint16_t, float>(*this, Fp16ToFloat);
  if (dtype_ == DType::kBfloat16) return Decode<uint16_t, float>(*this, Bf16ToFloat);
  return std::nullopt;
}

bool Tensor::IsFilledWith(uint8_t byte) const {
  if (const auto fill = recipe().fill()) return *fill == byte;
  const auto bytes = SmallBytes();
  return bytes && bytes->find_first_not_of(static_cast<char>(byte)) == std::string::npos;
}

bool Tensor::HasSameContent(const Tensor& other) const {
  if (dtype_ != other.dtype_ || dims() != other.dims()) return false;
  if (shared_->recipe == other.shared_->recipe) return true;
  const auto bytes = SmallBytes();
  return bytes && bytes == other.SmallBytes();
}

bool HaveSameBytes(const Tensor& a, const Tensor& b) {
  if (a.dims() != b.dims() || a.dtype() != b.dtype()) return false;
  constexpr int64_t kAtOnce = int64_t{1} << 18;
  for (int64_t first = 0; first < a.element_count(); first += kAtOnce) {
    const int64_t count = std::min(kAtOnce, a.element_count() - first);
    if (!a.Slice(first, count).HasSameContent(b.Slice(first, count))) return false;
  }
  return true;
}

}  // namespace npuc
