// The layer operators, through their expansions on stock ONNX Runtime.
#include "exec/session.h"
#include "ir/infer_types.h"
#include "ir/onnx/reader.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

using Floats = std::vector<float>;

Arrays RunOnce(std::string_view graph, const Arrays& inputs) {
  const auto folder = Must(TempFolder::Create());
  Model model = Must(LoadOnnx(WriteModel(
      StrCat(R"(<ir_version: 10, opset_import: ["" : 21, "npuc" : 1]>)", graph), *folder)));
  Must(InferTypes(model));
  Feeds feeds;
  for (const auto& [name, array] : inputs) feeds[name] = &array;
  return Must(Must(Session::Open(std::move(model), {})).Run(feeds));
}

Array Of(Ints dims, const Floats& values) {
  return Array::OfFloats(DType::kFloat32, std::move(dims), values);
}

TEST_CASE("a convolution keeps each sequence's last real inputs") {
  Arrays results = RunOnce(R"(
    g (float[2,1,3] x, float[2,1,2] past, int64[2,1,1] real) => (float[2,1,3] y, float[2,1,2] present)
      <float[1,1,3] kernel = {100, 10, 1}> {
      y, present = npuc.CausalConv (x, kernel, , past, real)
    })",
                           {{"x", Of({2, 1, 3}, {3, 4, 5, 8, 9, 9})},
                            {"past", Of({2, 1, 2}, {1, 2, 6, 7})},
                            {"real", Array::OfInts(DType::kInt64, {2, 1, 1}, Ints{3, 1})}});
  CHECK(results["y"].Floats() == Floats{123, 234, 345, 678, 789, 899});
  CHECK(results["present"].Floats() == Floats{4, 5, 7, 8});
}

TEST_CASE("the delta rule leaves its state alone at padding") {
  // With keys of 1, a state of 8 becomes 4 + (6 - 4) / 2 = 5, and then 2.5 + (6 - 2.5) / 2.
  const Array ones = Of({2, 2, 1}, Floats(4, 1));
  const Array halves = Of({2, 2, 1}, Floats(4, 0.5));
  Arrays results = RunOnce(R"(
    g (float[2,2,1] q, float[2,2,1] v, float[2,2,1] half, float[2,1,1,1] past, int64[2,1,1] real)
        => (float[2,2,1] y, float[2,1,1,1] present) {
      decay = Log (half)
      y, present = npuc.DeltaRule (q, q, v, decay, half, past, real)
    })",
                           {{"q", ones},
                            {"v", Of({2, 2, 1}, Floats(4, 6))},
                            {"half", halves},
                            {"past", Of({2, 1, 1, 1}, {8, 8})},
                            {"real", Array::OfInts(DType::kInt64, {2, 1, 1}, Ints{2, 1})}});
  CHECK(results["y"].Floats() == Floats{5, 4.25, 5, 5});
  CHECK(results["present"].Floats() == Floats{4.25, 5});
}

}  // namespace
}  // namespace npuc::testing
