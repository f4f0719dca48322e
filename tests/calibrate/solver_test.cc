#include "calibrate/solve/solver.h"

#include <random>

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

// The last block is short.
constexpr int64_t kChannels = 80;

Matrix Normal(int64_t rows, int64_t columns) {
  std::mt19937 random(rows);
  std::normal_distribution<float> normal;
  Matrix matrix(rows, columns);
  for (int64_t row = 0; row < rows; ++row)
    std::ranges::generate(matrix[row], [&] { return normal(random); });
  return matrix;
}

// Each channel is much like the one before it.
Matrix Activations(int64_t tokens) {
  Matrix inputs = Normal(tokens, kChannels);
  for (int64_t token = 0; token < tokens; ++token) {
    for (int64_t i = 1; i < kChannels; ++i)
      inputs[token][i] = 0.95F * inputs[token][i - 1] + 0.3F * inputs[token][i];
  }
  return inputs;
}

Solver SolverFor(const Matrix& inputs, BlockFormat format) {
  Hessian hessian(kChannels);
  Must(hessian.Add({{inputs.view()}}, 1));
  return {hessian, format, 1};
}

// The squared error of the products, from the definition.
double LossOf(const Solver& solver, const Matrix& inputs, std::span<const float> factors) {
  const Matrix weights = Normal(kChannels, kBlockGroup);
  const RoundedColumns rounded = solver.Round(weights.view(), factors);
  double loss = 0;
  for (int64_t column = 0; column < kBlockGroup; ++column) {
    for (int64_t token = 0; token < inputs.rows(); ++token) {
      double error = 0;
      for (int64_t i = 0; i < kChannels; ++i) {
        const float quant = rounded.steps[i][column] + rounded.zero_points[i / 32][column];
        if (quant < 0 || quant > 15) FAIL("a value has more than 4 bits");
        const float value = rounded.steps[i][column] * rounded.scales[i / 32][column];
        error += inputs[token][i] / factors[i] * (value - weights[i][column]);
      }
      loss += error * error;
    }
  }
  return loss;
}

TEST_CASE("rows make up for each other's errors, on every vector target") {
  const Matrix inputs = Activations(400);
  std::vector<float> factors(kChannels, 1);
  for (int64_t i = 0; i < kChannels; i += 3) factors[i] = 2;
  for (const bool is_symmetric : {false, true}) {
    const Solver informed = SolverFor(inputs, {32, is_symmetric});
    const Solver nearest = SolverFor(Matrix(0, kChannels), {32, is_symmetric});
    CHECK(informed.is_informed());
    CHECK(!nearest.is_informed());
    const double nearest_loss = LossOf(nearest, inputs, factors);
    ForEachVectorTarget([&] { CHECK(LossOf(informed, inputs, factors) < 0.3 * nearest_loss); });
  }
}

TEST_CASE("a singular Hessian does no harm on other inputs") {
  const std::vector<float> ones(kChannels, 1);
  const Matrix others = Activations(400);
  const Solver starved = SolverFor(Activations(3), {32});
  CHECK(starved.is_informed());
  CHECK(LossOf(starved, others, ones) <
        1.2 * LossOf(SolverFor(Matrix(0, kChannels), {32}), others, ones));
}

}  // namespace
}  // namespace npuc::testing
