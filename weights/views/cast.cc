#include "weights/views/cast.h"

#include <utility>

#include "support/half.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"
#include "weights/views/stored_format.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weights/views/cast.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
HWY_INLINE hn::Vec<D> LoadAs(DType dtype, D d, const uint8_t* from, size_t index) {
  if (dtype == DType::kFloat32) return hn::LoadU(d, reinterpret_cast<const float*>(from) + index);
  const hn::Rebind<uint16_t, D> halves;
  const auto bits = hn::LoadU(halves, reinterpret_cast<const uint16_t*>(from) + index);
  if (dtype == DType::kFloat16) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
  }
  return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
}

// Rounds with integers, since the targets' own instructions differ on ties and subnormals.
template <class D>
HWY_INLINE void StoreAs(DType dtype, D d, hn::Vec<D> values, uint8_t* to, size_t index) {
  if (dtype == DType::kFloat32) return hn::StoreU(values, d, reinterpret_cast<float*>(to) + index);
  const hn::RebindToUnsigned<D> u;
  const auto bits = hn::BitCast(u, values);
  const auto one = hn::Set(u, 1);
  hn::Vec<decltype(u)> narrow;
  if (dtype == DType::kBfloat16) {
    const auto odd = hn::And(hn::ShiftRight<16>(bits), one);
    narrow = hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(u, 0x7FFF)), odd));
  } else {
    const auto size = hn::Abs(values);
    const auto wide = hn::BitCast(u, size);
    const auto odd = hn::And(hn::ShiftRight<13>(wide), one);
    const auto normal =
        hn::ShiftRight<13>(hn::Add(hn::Sub(wide, hn::Set(u, (112U << 23) - 0xFFF)), odd));
    // Next to 0.5, a float's last place is worth 2^-24, as that of an fp16 subnormal is.
    const auto half = hn::Set(d, 0.5F);
    const auto subnormal = hn::Sub(hn::BitCast(u, hn::Add(size, half)), hn::BitCast(u, half));
    const auto is_subnormal = hn::RebindMask(u, hn::Lt(size, hn::Set(d, 0x1p-14F)));
    narrow = hn::Or(hn::IfThenElse(is_subnormal, subnormal, normal),
                    hn::And(hn::ShiftRight<16>(bits), hn::Set(u, 0x8000)));
  }
  const hn::Rebind<uint16_t, D> halves;
  hn::StoreU(hn::TruncateTo(halves, narrow), halves, reinterpret_cast<uint16_t*>(to) + index);
}

// Converts whole vectors from `index` on, and stops at the first vector with an element beyond
// `limit`.
template <class D>
HWY_INLINE size_t ConvertFrom(size_t index, D d, DType from_type, const uint8_t* from,
                              DType to_type, uint8_t* to, size_t count, float limit) {
  // Compared as integers, NaN is beyond every limit. Some targets widen fp16's infinity to 65536.
  const hn::RebindToSigned<D> i;
  const float bound = from_type == DType::kFloat16 ? HWY_MIN(limit, 65536.0F) : limit;
  const auto bounds = hn::BitCast(i, hn::Set(d, bound));
  for (; index + hn::Lanes(d) <= count; index += hn::Lanes(d)) {
    const auto values = LoadAs(from_type, d, from, index);
    if (!hn::AllTrue(i, hn::Lt(hn::BitCast(i, hn::Abs(values)), bounds))) break;
    StoreAs(to_type, d, values, to, index);
  }
  return index;
}

// Gives `count`, or the index of the first element whose size is not below `limit`.
size_t Convert(DType from_type, const uint8_t* from, DType to_type, uint8_t* to, size_t count,
               float limit) {
  const hn::ScalableTag<float> d;
  // Two conversions are hot and have their own loops: scales for the NPU, and checkpoints for the
  // quantizer.
  size_t done = 0;
  if (from_type == DType::kFloat16 && to_type == DType::kBfloat16) {
    done = ConvertFrom(0, d, DType::kFloat16, from, DType::kBfloat16, to, count, limit);
  } else if (from_type == DType::kBfloat16 && to_type == DType::kFloat32) {
    done = ConvertFrom(0, d, DType::kBfloat16, from, DType::kFloat32, to, count, limit);
  } else {
    done = ConvertFrom(0, d, from_type, from, to_type, to, count, limit);
  }
  return ConvertFrom(done, hn::CappedTag<float, 1>(), from_type, from, to_type, to, count, limit);
}

// Multiplies each value by its own factor if `step` is 1, or all by the first if it is 0.
void Multiply(float* values, size_t count, const float* factors, size_t step) {
  const hn::ScalableTag<float> d;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto factor = step == 0 ? hn::Set(d, *factors) : hn::LoadU(d, factors + i);
    hn::StoreU(hn::Mul(hn::LoadU(d, values + i), factor), d, values + i);
  }
  for (; i < count; ++i) values[i] *= factors[i * step];
}

}  // namespace
}  // namespace npuc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuc {
namespace {

HWY_EXPORT(Convert);
HWY_EXPORT(Multiply);

// The least size that rounds to infinity.
float OverflowLimit(DType dtype) {
  if (dtype == DType::kFloat16) return 65520.0F;
  return dtype == DType::kBfloat16 ? 0x1.FFp127F : HUGE_VALF;
}

float ElementAt(DType dtype, const uint8_t* bytes, size_t index) {
  if (dtype == DType::kFloat32) return reinterpret_cast<const float*>(bytes)[index];
  const uint16_t bits = reinterpret_cast<const uint16_t*>(bytes)[index];
  return dtype == DType::kFloat16 ? Fp16ToFloat(bits) : Bf16ToFloat(bits);
}

class Conversion final : public RowRecipe {
 public:
  Conversion(Tensor source, DType dtype)
      : RowRecipe(BitWidth(dtype) / 8), source_(std::move(source)), dtype_(dtype) {}

  DType dtype() const { return dtype_; }
  const Tensor& source() const { return source_; }
  std::string Describe() const override {
    return StrCat("cast(", Name(source_.dtype()), " ", source_.recipe().Describe(), ")");
  }

  uint64_t granule() const override {
    return CeilDiv(source_.recipe().granule() * 8, BitWidth(source_.dtype())) * row_bytes();
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    const uint64_t width = BitWidth(source_.dtype()) / 8;
    // A conversion to the same type only checks, and so needs no copy.
    const Scratch scratch(source_.dtype() == dtype_ ? 0 : count * width);
    const MutableBytes source = source_.dtype() == dtype_ ? out : scratch.bytes();
    ABSL_RETURN_IF_ERROR(source_.Read(first * width, source));
    const size_t done = HWY_DYNAMIC_DISPATCH(Convert)(source_.dtype(), source.data(), dtype_,
                                                      out.data(), count, OverflowLimit(dtype_));
    if (std::cmp_equal(done, count)) return OkStatus();
    const float value = ElementAt(source_.dtype(), source.data(), done);
    return BadInput("element ", first + done, " is ", value, ", which ",
                    std::isfinite(value) ? StrCat("overflows ", Name(dtype_)) : "is not finite");
  }

  Tensor source_;
  DType dtype_;
};

// A product of fp32 values, in which the factors take turns for `run` elements each. Only a
// Conversion reads it, so reads cover whole, aligned elements.
class Product final : public Recipe {
 public:
  Product(Tensor source, std::vector<float> factors, uint64_t run)
      : source_(std::move(source)), factors_(std::move(factors)), run_(run) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    ABSL_RETURN_IF_ERROR(source_.Read(offset, out));
    uint64_t index = offset / sizeof(float);
    for (std::span<float> rest = ElementsIn<float>(out); !rest.empty();) {
      const uint64_t turn = index / run_ % factors_.size();
      const uint64_t stretch = run_ == 1 ? factors_.size() - turn : run_ - index % run_;
      const size_t count = std::min<uint64_t>(stretch, rest.size());
      HWY_DYNAMIC_DISPATCH(Multiply)(rest.data(), count, &factors_[turn], run_ == 1 ? 1 : 0);
      rest = rest.subspan(count);
      index += count;
    }
    return OkStatus();
  }

  std::string Describe() const override {
    return StrCat(factors_.size() == 1 ? StrCat(factors_[0]) : "factors", " * ",
                  source_.recipe().Describe());
  }

 private:
  Tensor source_;
  std::vector<float> factors_;
  uint64_t run_;
};

Tensor Times(const Tensor& tensor, std::vector<float> factors, uint64_t run) {
  const auto product =
      std::make_shared<Product>(CastFinite(tensor, DType::kFloat32), std::move(factors), run);
  return CastFinite({DType::kFloat32, tensor.dims(), product}, tensor.dtype());
}

}  // namespace

Tensor Scaled(const Tensor& tensor, float factor) {
  if (IsTransposed(tensor)) return Transposed(Scaled(Transposed(tensor), factor));
  return Times(tensor, {factor}, UINT64_MAX);
}

Tensor ScaledAlong(const Tensor& matrix, int axis, std::vector<float> factors) {
  if (IsTransposed(matrix))
    return Transposed(ScaledAlong(Transposed(matrix), 1 - axis, std::move(factors)));
  return Times(matrix, std::move(factors), axis == 0 ? matrix.dims()[1] : 1);
}

const Recipe* StoredRecipeOf(const Tensor& tensor) {
  const Tensor bare = WithoutStoredFormat(tensor);
  const auto* converted = dynamic_cast<const Conversion*>(&bare.recipe());
  if (converted && converted->dtype() == DType::kFloat32)
    return StoredRecipeOf(converted->source());
  return &bare.recipe() == &tensor.recipe() ? &tensor.recipe() : StoredRecipeOf(bare);
}

std::optional<Tensor> NarrowOriginalOf(const Tensor& tensor) {
  if (IsTransposed(tensor)) {
    const std::optional<Tensor> original = NarrowOriginalOf(Transposed(tensor));
    return original ? std::optional(Transposed(*original)) : std::nullopt;
  }
  const Tensor bare = WithoutStoredFormat(tensor);
  const auto* converted = dynamic_cast<const Conversion*>(&bare.recipe());
  if (!converted || converted->dtype() != DType::kFloat32 || tensor.dtype() != DType::kFloat32)
    return std::nullopt;
  const Tensor source = converted->source().Reshaped(tensor.dims());
  return source.dtype() == DType::kFloat32 ? NarrowOriginalOf(source)
                                           : CastFinite(source, source.dtype());
}

Tensor CastFinite(const Tensor& tensor, DType dtype) {
  if (tensor.recipe().fill() == 0) return Tensor::Filled(dtype, tensor.dims(), 0);
  if (IsTransposed(tensor)) return Transposed(CastFinite(Transposed(tensor), dtype));
  Tensor bare = WithoutStoredFormat(tensor);
  const auto* converted = dynamic_cast<const Conversion*>(&bare.recipe());
  if (converted && converted->dtype() == dtype && bare.dtype() == dtype) return bare;
  return {dtype, tensor.dims(), std::make_shared<Conversion>(tensor, dtype)};
}

}  // namespace npuc
#endif  // HWY_ONCE
