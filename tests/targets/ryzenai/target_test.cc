#include "targets/ryzenai/checks/tile_reader.h"
#include "targets/ryzenai/generation.h"
#include "targets/ryzenai/options.h"
#include "tests/testing/bundles.h"

namespace npuc::testing {
namespace {

using namespace ryzenai;

TEST_CASE("the v2 kernels give a bundle that validates, in each strategy") {
  for (const char* strategy : {"basic", "npu", "hybrid"}) {
    INFO(strategy);
    BuildOptions options{.target = "ryzenai", .strategy = {.name = strategy}};
    options.values.Add(kKernels.flag, "v2");
    const auto folder = Must(TempFolder::Create());
    CompileAndValidate(TinyCheckpoint(), folder->path() / "bundle", options);
  }
}

TEST_CASE("validation's tile reader gives back what the packer was given") {
  constexpr int64_t kRows = 384;
  for (const Generation& generation : kGenerations) {
    for (const auto& [n, block_size] :
         {std::pair<int64_t, int64_t>{32, 32}, {70, 64}, {130, 128}}) {
      INFO(generation.name << ": " << n << " columns in blocks of " << block_size);
      const int64_t blocks = kRows / block_size;
      std::vector<float> scales(n * blocks);
      for (size_t i = 0; i < scales.size(); ++i) scales[i] = static_cast<float>(i % 200) / 64 - 1;
      std::string zero_points = SeededBytes(2, n * CeilDiv(blocks, 2));
      // An odd number of blocks leaves the last nibble of each column unused.
      for (int64_t column = 1; blocks % 2 == 1 && column <= n; ++column)
        zero_points[column * CeilDiv(blocks, 2) - 1] &= 15;
      const QuantizedMatrix matrix{
          kRows,
          n,
          block_size,
          Tensor::FromBytes(DType::kUint8, {n * kRows / 2}, SeededBytes(1, n * kRows / 2)),
          Tensor::FromFloats(DType::kFloat32, {n * blocks}, scales),
          Tensor::FromBytes(DType::kUint8, {std::ssize(zero_points)}, zero_points)};

      const TileLayout& layout = generation.layout;
      const KernelShape kernel = layout.SmallestShape(kRows + 128, n, block_size);
      const QuantizedMatrix read =
          ReadTiles({&layout, layout.Pack(matrix, kernel), kernel, kRows, n, block_size});
      CHECK((BytesOf(read.quants) == BytesOf(matrix.quants)));
      CHECK((BytesOf(read.scales) == BytesOf(matrix.scales)));
      CHECK((BytesOf(*read.zero_points) == zero_points));
    }
  }
}

}  // namespace
}  // namespace npuc::testing
