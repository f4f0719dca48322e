#include "exec/half_product.h"

#include "exec/half_gemm.h"
#include "exec/session.h"
#include "ir/builder.h"
#include "ir/extract.h"
#include "support/half.h"
#include "tests/testing/testing.h"
#include "weights/views/cast.h"

namespace npuc::testing {
namespace {

TEST_CASE("a product with an fp16 matrix is right for sizes that are no whole tiles") {
  constexpr int64_t kM = 7;
  constexpr int64_t kK = 37;
  constexpr int64_t kN = 11;
  // Small integers make every order of the sums exact.
  std::vector<float> x;
  std::vector<uint16_t> w;
  std::vector<float> bias;
  for (int i = 0; i < kM * kK; ++i) x.push_back(static_cast<float>(i * i % 13 - 6));
  for (int i = 0; i < kN * kK; ++i) w.push_back(FloatToFp16(static_cast<float>(i * i % 17 - 8)));
  for (int i = 0; i < kN; ++i) bias.push_back(static_cast<float>(i));
  std::vector<float> expected;
  for (int64_t i = 0; i < kM * kN; ++i) {
    float& sum = expected.emplace_back(bias[i % kN]);
    for (int64_t j = 0; j < kK; ++j) sum += x[i / kN * kK + j] * Fp16ToFloat(w[i % kN * kK + j]);
  }
  ForEachVectorTarget([&] {
    std::vector<float> y(kM * kN);
    const HalfProduct product{kM, kK, kN, x.data(), w.data(), bias.data(), y.data()};
    product.Compute(0, 5);
    product.Compute(5, kN - 5);
    CHECK(y == expected);
  });
}

TEST_CASE("a widened matrix stays in fp16, also where the bias is a Cast with no shape") {
  constexpr int64_t kSize = 128;
  Model model;
  model.SetOpset("", 21);
  Graph& graph = *model.graph;
  GraphBuilder builder(model, graph.return_node(), "");
  Value* x = graph.AddInput("x", Tensor::Filled(DType::kFloat32, {1, kSize}, 0).type());
  const std::vector<float> twos(kSize * kSize, 2);
  const Tensor halves = Tensor::FromFloats(DType::kFloat16, {kSize, kSize}, twos);
  Value* matrix = builder.Constant("matrix", CastFinite(halves, DType::kFloat32));
  Value* bias = builder.Cast(builder.Constant("bias", halves.Slice(0, kSize)), DType::kFloat32);
  Value* y = builder.Add("Gemm", {x, matrix, bias}, {{"transB", 1}});
  bias->type.shape.reset();
  graph.AddOutput(*y);

  const Array row = Array::OfFloats(DType::kFloat32, {1, kSize}, std::span(twos).first(kSize));
  Arrays results = Must(Must(Session::OpenMapped(Clone(model), {})).Run({{"x", &row}}));
  CHECK(results[y->name()].Floats() == std::vector<float>(kSize, 4 * kSize + 2));
  CHECK(UseHalfGemms(model, *matrix).has_value());
}

}  // namespace
}  // namespace npuc::testing
