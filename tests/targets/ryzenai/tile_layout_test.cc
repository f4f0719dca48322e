#include "targets/ryzenai/layout/tile_layout.h"

#include <absl/strings/escaping.h>

#include <cstring>
#include <random>

#include "support/half.h"
#include "support/os/platform.h"
#include "targets/ryzenai/layout/expert_bank.h"
#include "tests/testing/testing.h"
#include "weights/formats/dequantize.h"
#include "weights/formats/restate.h"

namespace npuc::testing {
namespace {

using namespace ryzenai;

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
  const Hasher hasher = StartHashing(DigestKind::kSha256).value();
  hasher.add(AsBytes(bytes));
  return absl::BytesToHexString(hasher.finish());
}

// The layout's formulas, one element at a time.
std::string PackPlainly(const QuantizedMatrix& m, KernelShape kernel, bool is_v2) {
  const int64_t rows = m.block_size < 128 ? 32 : 128;
  const int64_t tile_bytes = 16 * rows + 128;
  const int64_t leading = is_v2 && rows == 32 ? 2 : 1;
  const int64_t slots = kernel.k / rows + leading;
  std::string out(kernel.n / 32 * slots * tile_bytes, '\0');
  const auto tile = [&](int64_t n, int64_t slot) {
    return (kernel.n == 32 ? slot : (n / 64 * slots + slot) * 2 + n / 32 % 2) * tile_bytes;
  };
  const auto nibble = [](const std::string& bytes, int64_t row_start, int64_t index) {
    return static_cast<uint8_t>(bytes[row_start + index / 2]) >> (index % 2 * 4) & 15;
  };
  const auto put_nibble = [&](int64_t at, int64_t n, int value) {
    out[at] = static_cast<char>(out[at] | (is_v2 ? value : value ^ 8) << (n % 2 * 4));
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
      const int64_t at = tile(n, leading + k / rows);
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
    const Tensor packed = kV1Int4.Pack(SeededMatrix(c), c.kernel);
    ForEachVectorTarget([&] { CHECK(Sha256(BytesOf(packed)) == c.sha256); });
  }
}

// Every quant and zero point is 8, and every scale 1.
Tensor PackedConstant(int64_t k, int64_t n, KernelShape kernel) {
  const std::vector<float> ones(n * k / 32, 1);
  return kV2Uint4.Pack({k, n, 32, Tensor::Filled(DType::kUint8, {n * k / 2}, 0x88),
                        Tensor::FromFloats(DType::kFloat32, {std::ssize(ones)}, ones)},
                       kernel);
}

// What the packer of Ryzen AI 1.8 writes for a bank of 512 such experts, and for its parts.
TEST_CASE("the v2 packer writes what AMD's does, on every vector target") {
  const std::vector expert = {PackedConstant(2560, 1280, {2560, 2560}),
                              PackedConstant(640, 2560, {768, 3072})};
  ForEachVectorTarget([&] {
    CHECK(Sha256(BytesOf(expert[0])) ==
          "86c91b127824a0d0fa47814ae59280ddd6b7902225c7d9efcea8407edd367346");
    CHECK(Sha256(BytesOf(expert[1])) ==
          "44f9e4a43ef1b42617097bf08974a914be3a2729d192c7da3ae4e05dbfa16ee8");
  });
  const Tensor bank = ExpertBank(std::vector(512, expert), 65536);
  constexpr int64_t kStride = 5832704;
  REQUIRE(bank.byte_size() == 2986344448);
  CHECK(Sha256(BytesOf(bank.Slice(511 * kStride, kStride))) ==
        "8666a8876ac4f5309446ef9fb6bce2ce2392b1711859e53db22c2bdce2381cda");
}

// Hashing 3 GB takes too long for every run: npuc_tests '[slow]'.
TEST_CASE("the whole bank of experts has AMD's hash", "[.][slow]") {
  const std::vector expert = {PackedConstant(2560, 1280, {2560, 2560}),
                              PackedConstant(640, 2560, {768, 3072})};
  CHECK(Sha256(BytesOf(ExpertBank(std::vector(512, expert), 65536))) ==
        "05283a60ce7858fdfa93d46ce84e86a5a38d5bbe46631e8571d2ff632890365f");
}

TEST_CASE("restating a matrix in smaller blocks keeps every weight") {
  for (const auto& [k, from, to] :
       {std::array<int64_t, 3>{72, 64, 32}, {96, 96, 32}, {300, 256, 128}}) {
    const QuantizedMatrix matrix = SeededMatrix({k, 5, from, true, false, 1});
    const QuantizedMatrix restated = Restated(matrix, to);
    CHECK(restated.quants.byte_size() == 5 * RoundUp<uint64_t>(k, to) / 2);
    CHECK((BytesOf(Dequantized(restated, 4, {})) == BytesOf(Dequantized(matrix, 4, {}))));
  }
}

TEST_CASE("the packer equals the plain formulas for any shape and any range") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto below = [&](uint64_t limit) { return static_cast<int64_t>(random() % limit); };
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const bool is_v2 = seed % 2 == 1;
    const TileLayout& layout = is_v2 ? kV2Uint4 : kV1Int4;
    Case c{.k = 1 + below(600),
           .n = 1 + below(200),
           .block = std::array{32, 64, 96, 128, 256}[below(5)],
           .zero_points = below(2) == 0,
           .bias = below(2) == 0,
           .seed = seed};
    c.kernel = layout.SmallestShape(c.k, c.n, c.block);
    c.kernel.k += 128 * below(2);
    c.kernel.n = is_v2 && c.n <= 32 ? 32 : c.kernel.n + 64 * below(3);
    INFO(c.k << " x " << c.n << ", block " << c.block << ", seed " << seed);
    const QuantizedMatrix matrix = SeededMatrix(c);
    const std::string expected = PackPlainly(matrix, c.kernel, is_v2);
    const Tensor packed = layout.Pack(matrix, c.kernel);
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
  std::string out(kV1Int4.PackedSize({32, 64}, 32), '\0');
  CHECK(kV1Int4.Pack(matrix, {32, 64}).Read(0, WritableBytes(out)).message() ==
        "scales: element 1 is nan, which is not finite");
}

}  // namespace
}  // namespace npuc::testing
