// Prints, for each block size, the GB/s at which one thread packs a matrix and at which it copies
// it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <random>

#include "targets/ryzenai/layout/tile_layout.h"

namespace npuc {
namespace {

// Llama-3-8B's head, which is far larger than any cache.
constexpr int64_t kRows = 4096;
constexpr int64_t kColumns = 128256;
constexpr int kRounds = 7;

Tensor Random(DType dtype, const Tensor::Dims& dims, uint8_t mask) {
  std::minstd_rand random(dims.size());
  std::string bytes(*Tensor::ByteSize(dtype, dims), '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() & mask);
  return Tensor::FromBytes(dtype, dims, std::move(bytes));
}

template <typename Work>
double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

bool Measure(int64_t block_size) {
  const int64_t blocks = kRows / block_size;
  const QuantizedMatrix matrix{kRows,
                               kColumns,
                               block_size,
                               Random(DType::kUint8, {kColumns, blocks, block_size / 2}, 0xFF),
                               Random(DType::kFloat16, {kColumns, blocks}, 0x3F),
                               Random(DType::kUint8, {kColumns, blocks / 2}, 0xFF)};
  const uint64_t size =
      matrix.quants.byte_size() + matrix.scales.byte_size() + matrix.zero_points->byte_size();
  const Tensor packed = ryzenai::kV2Uint4.Pack(matrix, {kRows, kColumns});
  const std::vector<uint8_t> plain(size, 1);
  std::vector<uint8_t> out(packed.byte_size());
  std::vector<double> packing;
  std::vector<double> copying;
  bool is_packed = true;
  for (int round = 0; round < kRounds; ++round) {
    packing.push_back(Seconds([&] { is_packed &= packed.Read(0, out).ok(); }));
    copying.push_back(Seconds([&] { std::memcpy(out.data(), plain.data(), size); }));
  }
  const auto speed = [&](std::vector<double>& seconds) {
    std::ranges::sort(seconds);
    return static_cast<double>(size) / seconds[kRounds / 2] / 1e9;
  };
  std::printf("%d %f %f\n", static_cast<int>(block_size), speed(packing), speed(copying));
  return is_packed && out[size - 1] == 1;
}

}  // namespace
}  // namespace npuc

int main() { return npuc::Measure(32) && npuc::Measure(128) ? 0 : 1; }
