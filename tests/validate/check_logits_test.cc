#include "validate/runs/check_logits.h"

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

// Two positions of four logits.
double ErrorOf(const std::vector<float>& expected, const std::vector<float>& actual) {
  const std::string name = kLogitsName;
  const auto trace = [&](const std::vector<float>& values) {
    return Trace{{{name, Array::OfFloats(DType::kFloat32, {1, 2, 4}, values)}}};
  };
  LogitErrors errors;
  CheckLogits(trace(expected), trace(actual), {&name, 1}, errors);
  return errors.relative_l2;
}

TEST_CASE("a shift of all logits is measured against the largest offset of the run") {
  const std::vector<float> with_offset = {101, 99, 101, 99, 1, -1, 1, -1};
  CHECK(std::abs(ErrorOf(with_offset, {101, 99, 101, 99, 1.5, -0.5, 1.5, -0.5}) - 0.005) < 1e-9);
  CHECK(ErrorOf(with_offset, {101, 99, 101, 99, 1.5, -1.5, 1.5, -1.5}) == 0.5);
  CHECK(ErrorOf({1, -1, 1, -1, 1, -1, 1, -1}, {1, -1, 1, -1, 1.5, -0.5, 1.5, -0.5}) == 0.5);
}

}  // namespace
}  // namespace npuc::testing
