// Byte ranges, scratch buffers and the integer arithmetic of sizes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace npuc {

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

inline Bytes AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <typename Container>
MutableBytes WritableBytes(Container& container) {
  return {reinterpret_cast<uint8_t*>(container.data()), container.size() * sizeof(container[0])};
}

// An uninitialized buffer, for callers that write every byte before they read it.
class Scratch {
 public:
  explicit Scratch(size_t size)
      : data_(std::make_unique_for_overwrite<uint8_t[]>(size)), size_(size) {}

  uint8_t* data() const { return data_.get(); }
  MutableBytes bytes() const { return {data_.get(), size_}; }

 private:
  std::unique_ptr<uint8_t[]> data_;
  size_t size_;
};

template <typename T>
constexpr T CeilDiv(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <typename T>
constexpr T RoundUp(T value, std::type_identity_t<T> multiple) {
  return CeilDiv(value, multiple) * multiple;
}

// Whether [offset, offset + size) lies in [0, total). Correct even if offset + size overflows.
constexpr bool InBounds(uint64_t offset, uint64_t size, uint64_t total) {
  return offset <= total && size <= total - offset;
}

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;

}  // namespace npuc
