#include "weights/v1_int4.h"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <bit>
#include <cstring>
#include <random>

#include "support/half.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

struct Case {
  int64_t k;
  int64_t n;
  int64_t block;
  bool zero_points;
  bool bias;
  uint64_t seed;
  KernelShape kernel;
  std::string_view sha256;
};

// What the packer of AMD's DynamicDispatch (commit b3051f0) writes for the same seeded weights.
constexpr Case kAmdCases[] = {
    // clang-format off
    {4096, 4096, 128, true, false, 1, {4096, 4096}, "17d2b854503aa1bd5cbef157bdbc121bbfee47ef87d11b84cc8c5e4364031cae"},
    {4096, 1024, 32, false, false, 2, {4096, 1024}, "c8536ad61b089d0a6c44606bd9a26138542ce25136bb22e65d8e5bcef995fb3f"},
    {1536, 256, 128, true, true, 3, {1536, 256}, "e7c3614a70daae17d4613f1503371523aeebea11846e387cab2fe85a96dfcf6b"},
    {4096, 14336, 128, true, false, 4, {4096, 14336}, "ee3d1a29eef88511b400cc76c3fe180945176bf929c610f020989533dd2566c0"},
    {2048, 512, 64, true, true, 5, {2048, 2048}, "7961038a7ae9ec04fdb4b196adeee7730d5b75785e743568dce95541bb80c2ab"},
    {576, 1536, 32, true, false, 6, {1536, 1536}, "4a87061ff3b39307bdc62b5f420b9c9bd925f1645cd64b21e2a14f07ff38371f"},
    {96, 34, 32, true, true, 7, {1536, 256}, "359f0d4c819f2c1d8532536e87ff5f570b5f5a25afda5fdb42df90828c98ef7e"},
    {1536, 1536, 256, true, true, 8, {1536, 1536}, "dbf6f79ef4558d921b48602522a7151262714d8c7d6b45d2dd98fd28a5352063"},
    // clang-format on
};

Tensor SeededNibbles(uint64_t seed, int64_t count) {
  return Tensor::FromBytes(DType::kUint8, {count}, SeededBytes(seed, count));
}

// Finite and below 2 in size, with subnormals and ties.
Tensor SeededHalves(uint64_t seed, int64_t count) {
  std::string bytes = SeededBytes(seed, 2 * count);
  for (int64_t i = 0; i < count; ++i) bytes[2 * i + 1] &= static_cast<char>(0xBF);
  return Tensor::FromBytes(DType::kFloat16, {count}, std::move(bytes));
}

QuantizedMatrix SeededMatrix(const Case& c) {
  const int64_t blocks = CeilDiv(c.k, c.block);
  QuantizedMatrix matrix{c.k, c.n, c.block, SeededNibbles(4 * c.seed, c.n * blocks * c.block / 2),
                         SeededHalves(4 * c.seed + 1, c.n * blocks)};
  if (c.zero_points) matrix.zero_points = SeededNibbles(4 * c.seed + 2, c.n * CeilDiv(blocks, 2));
  if (c.bias) matrix.bias = SeededHalves(4 * c.seed + 3, c.n);
  return matrix;
}

std::string Sha256(std::string_view bytes) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(AsBytes(bytes).data(), bytes.size(), digest.data());
  return absl::BytesToHexString(AsText(digest));
}

// The layout's formulas, one element at a time.
std::string PackPlainly(const QuantizedMatrix& m, KernelShape kernel) {
  const int64_t rows = m.block_size < 128 ? 32 : 128;
  const int64_t tile_bytes = 16 * rows + 128;
  const int64_t slots = kernel.k / rows + 1;
  std::string out(kernel.n / 32 * slots * tile_bytes, '\0');
  const auto tile = [&](int64_t n, int64_t slot) {
    return ((n / 64 * slots + slot) * 2 + n / 32 % 2) * tile_bytes;
  };
  const auto nibble = [](const std::string& bytes, int64_t row_start, int64_t index) {
    return static_cast<uint8_t>(bytes[row_start + index / 2]) >> (index % 2 * 4) & 15;
  };
  const auto put_nibble = [&](int64_t at, int64_t n, int value) {
    out[at] = static_cast<char>(out[at] | (value ^ 8) << (n % 2 * 4));
  };
  const auto put_bf16 = [&](int64_t at, float value) {
    const uint16_t bits = FloatToBf16(value);
    std::memcpy(&out[at], &bits, 2);
  };

  const std::string quants = BytesOf(m.quants);
  const std::string zeros = m.zero_points ? BytesOf(*m.zero_points) : "";
  const std::vector<float> scales = m.scales.SmallFloats().value();
  const std::vector<float> bias = m.bias ? m.bias->SmallFloats().value() : std::vector<float>(m.n);
  const int64_t depth = m.blocks() * m.block_size;
  for (int64_t n = 0; n < m.n; ++n) {
    const int64_t c = n % 32;
    put_bf16(tile(n, 0) + 2 * c, bias[n]);
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t at = tile(n, 1 + k / rows);
      const int64_t block = k / m.block_size;
      put_nibble(at + c / 8 * 4 * rows + 4 * (k % rows) + c % 8 / 2, n,
                 nibble(quants, n * depth / 2, k));
      put_nibble(at + 16 * rows + c / 2, n,
                 zeros.empty() ? 8 : nibble(zeros, n * CeilDiv(m.blocks(), 2), block));
      put_bf16(at + 16 * rows + 64 + 2 * c, scales[n * m.blocks() + block]);
    }
  }
  return out;
}

TEST_CASE("the packer writes what AMD's does, on every vector target") {
  for (const Case& c : kAmdCases) {
    INFO("seed " << c.seed);
    const Tensor packed = v1_int4::Pack(SeededMatrix(c), c.kernel);
    ForEachVectorTarget([&] { CHECK(Sha256(BytesOf(packed)) == c.sha256); });
  }
}

TEST_CASE("the packer equals the plain formulas for any shape and any range") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto below = [&](uint64_t limit) { return static_cast<int64_t>(random() % limit); };
  for (uint64_t seed = 0; seed < 150; ++seed) {
    Case c{.k = 1 + below(600),
           .n = 1 + below(200),
           .block = std::array{32, 64, 96, 128, 256}[below(5)],
           .zero_points = below(2) == 0,
           .bias = below(2) == 0,
           .seed = seed};
    c.kernel = v1_int4::SmallestShape(c.k, c.n, c.block);
    c.kernel.k += 128 * below(2);
    c.kernel.n += 64 * below(3);
    INFO(c.k << " x " << c.n << ", block " << c.block << ", seed " << seed);
    const QuantizedMatrix matrix = SeededMatrix(c);
    const std::string expected = PackPlainly(matrix, c.kernel);
    const Tensor packed = v1_int4::Pack(matrix, c.kernel);
    ForEachVectorTarget([&] { REQUIRE((BytesOf(packed) == expected)); });

    const size_t offset = below(expected.size());
    std::string part(below(expected.size() - offset), '\xA5');
    Must(packed.Read(offset, WritableBytes(part)));
    REQUIRE((part == expected.substr(offset, part.size())));
  }
}

TEST_CASE("a scale that is not finite fails the packing") {
  QuantizedMatrix matrix = SeededMatrix({.k = 32, .n = 2, .block = 32});
  matrix.scales = Tensor::FromFloats(DType::kFloat16, {2}, std::array{1.0F, NAN});
  std::string out(v1_int4::PackedSize({32, 64}, 32), '\0');
  CHECK(v1_int4::Pack(matrix, {32, 64}).Read(0, WritableBytes(out)).message() ==
        "scales: element 1 is nan, which is not finite");
}

}  // namespace
}  // namespace npuc::testing
