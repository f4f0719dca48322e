#include "calibrate/forward/mixture.h"

#include <catch2/generators/catch_generators.hpp>

#include <cmath>

#include "calibrate/forward/routed_tokens.h"
#include "exec/session.h"
#include "ir/infer_types.h"
#include "ir/onnx/reader.h"
#include "tests/testing/testing.h"
#include "validate/runs/check_logits.h"

namespace npuc::testing {
namespace {

constexpr int64_t kExperts = 5;

// `operands` are those after the rows and the logits.
std::string MixtureText(std::string_view attributes, std::string_view operands) {
  return StrCat(R"(
    g (float[s,32] x, float[s,5] scores, float[5,96,32] w_first, float[5,96] w_first_bias,
       float[5,32,48] w_second, float[5,32] w_second_bias) => (float[s,32] y) {
      y = com.microsoft.MoE<activation_type = "swiglu", swiglu_fusion = 1, k = 2, )",
                attributes, ">(x, scores, ", operands, ")}");
}

Model LoadTyped(const fs::path& file) {
  Model model = Must(LoadOnnx(file));
  Must(InferTypes(model));
  return model;
}

Array Waves(int64_t rows, int64_t columns) {
  std::vector<float> values(rows * columns);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i * i + rows));
  return Array::OfFloats(DType::kFloat32, {rows, columns}, values);
}

TEST_CASE("a mixture gives what ONNX Runtime's MoE gives") {
  const std::string_view attributes =
      GENERATE("normalize_routing_weights = 1",
               "normalize_routing_weights = 0, activation_alpha = 1.702, activation_beta = 1.0, "
               "swiglu_limit = 0.05");
  const std::string_view operands =
      GENERATE(R"(w_first, "", w_second)", "w_first, w_first_bias, w_second, w_second_bias");
  const auto folder = Must(TempFolder::Create());
  const fs::path file = WriteModel(MixtureText(attributes, operands), *folder);
  const Model model = LoadTyped(file);

  // The single token leaves three experts idle.
  const std::array rows = {Waves(9, 32), Waves(1, 32)};
  const std::array logits = {Waves(9, kExperts), Waves(1, kExperts)};
  const std::vector<Array> results =
      Must(Mixture::Of(*model.graph->outputs()[0]->producer())
               ->Run({{rows.data(), &rows[1]}}, {{logits.data(), &logits[1]}}, 2));
  const Session judge = Must(Session::Open(file, {}));
  for (const int i : {0, 1}) {
    Arrays expected = Must(judge.Run({{"x", &rows[i]}, {"scores", &logits[i]}}));
    REQUIRE(results[i].dims == expected["y"].dims);
    CHECK(RelativeL2(expected["y"].Floats(), results[i].Floats()) < 1e-5);
  }
}

TEST_CASE("experts whose layers do not fit each other are no mixture") {
  const std::string_view operands =
      GENERATE(R"(w_second, "", w_second)", "w_first, w_second_bias, w_second");
  const auto folder = Must(TempFolder::Create());
  const Model model =
      LoadTyped(WriteModel(MixtureText("normalize_routing_weights = 1", operands), *folder));
  CHECK_FALSE(Mixture::Of(*model.graph->outputs()[0]->producer()));
}

TEST_CASE("each expert gets back the rows that chose it, across runs") {
  const auto folder = Must(TempFolder::Create());
  const Model model = LoadTyped(WriteModel(
      MixtureText("normalize_routing_weights = 1", R"(w_first, "", w_second)"), *folder));
  RoutedTokens routed(*Mixture::Of(*model.graph->outputs()[0]->producer()));
  const auto logits = [](std::vector<float> values) {
    return Array::OfFloats(DType::kFloat32, {std::ssize(values) / kExperts, kExperts}, values);
  };
  Must(routed.Add(Waves(2, 32), logits({2, 1, 0, 0, 0, 0, 1, 2, 0, 0})));
  Must(routed.Add(Waves(1, 32), logits({0, 1, 0, 2, 0})));
  CHECK(Must(routed.Read(routed.ChoosersOf(1))).bytes == Waves(2, 32).bytes + Waves(1, 32).bytes);
  CHECK(Must(routed.Read(routed.ChoosersOf(3))) == Waves(1, 32));
  CHECK(routed.ChoosersOf(4).empty());
}

}  // namespace
}  // namespace npuc::testing
