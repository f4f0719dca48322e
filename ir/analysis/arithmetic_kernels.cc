// Each kernel computes in doubles; Evaluate() then rounds to the result's type.
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

#include "ir/analysis/evaluate.h"

namespace npuc {
namespace {

template <auto Function>
Elements Unary(const Evaluation& e) {
  std::vector<double> result = e.inputs[0]->values;
  for (double& value : result) value = Function(value);
  return result;
}

// Also for more than two operands, from the left.
template <auto Function>
Elements Binary(const Evaluation& e) {
  Elements result = e.inputs[0]->BroadcastTo(e.dims);
  for (size_t slot = 1; result && slot < e.inputs.size(); ++slot) {
    const Elements next = e.inputs[slot] ? e.inputs[slot]->BroadcastTo(e.dims) : std::nullopt;
    if (!next) return std::nullopt;
    std::ranges::transform(*result, *next, result->begin(), Function);
  }
  return result;
}

constexpr auto kSum = [](double a, double b) { return a + b; };
constexpr auto kProduct = [](double a, double b) { return a * b; };
constexpr auto kGreatest = [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); };
constexpr auto kLeast = [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); };

Elements Mod(const Evaluation& e) {
  if (e.node.attributes.Int("fmod") != 0)
    return Binary<[](double a, double b) { return std::fmod(a, b); }>(e);
  return Binary<[](double a, double b) { return std::fmod(std::fmod(a, b) + b, b); }>(e);
}

Elements Clip(const Evaluation& e) {
  const auto bound = [&](size_t slot, std::string_view attribute, float none) -> double {
    const Dense* given = e.input(slot);
    return given && !given->values.empty() ? given->values[0]
                                           : e.node.attributes.Float(attribute, none);
  };
  const double least = bound(1, "min", -HUGE_VALF);
  const double greatest = bound(2, "max", HUGE_VALF);
  std::vector<double> result = e.inputs[0]->values;
  for (double& value : result) value = std::min(std::max(value, least), greatest);
  return result;
}

Elements Range(const Evaluation& e) {
  if (e.inputs[0]->values.empty() || e.inputs[2]->values.empty()) return std::nullopt;
  std::vector<double> result(ElementCount(e.dims));
  double index = 0;
  for (double& value : result) value = e.inputs[0]->values[0] + index++ * e.inputs[2]->values[0];
  return result;
}

Elements ConstantOfShape(const Evaluation& e) {
  const Tensor* given = e.node.attributes.Get<Tensor>("value");
  const auto value = given ? Dense::Of(*given) : Dense{.values = {0}};
  if (!value || value->values.size() != 1) return std::nullopt;
  return std::vector(ElementCount(e.dims), value->values[0]);
}

Elements Trilu(const Evaluation& e) {
  const Dense& x = *e.inputs[0];
  const Ints diagonal = e.input(1) ? e.input(1)->integers() : Ints{0};
  if (x.rank() < 2 || diagonal.size() != 1) return std::nullopt;
  const bool is_upper = e.node.attributes.Int("upper", 1) != 0;
  const int64_t columns = x.dims.back();
  std::vector<double> result = x.values;
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    const int64_t above = i % columns - i / columns % x.dims[x.rank() - 2];
    if (is_upper ? above < diagonal[0] : above > diagonal[0]) result[i] = 0;
  }
  return result;
}

Elements CumSum(const Evaluation& e) {
  const Dense& x = *e.inputs[0];
  const Ints axes = e.inputs[1]->integers();
  const int axis = axes.size() == 1 ? NormalizedAxis(axes[0], x.rank()) : -1;
  if (axis < 0 || e.node.attributes.Int("exclusive") != 0 ||
      e.node.attributes.Int("reverse") != 0) {
    return std::nullopt;
  }
  const int64_t stride = RowMajorStrides(x.dims)[axis];
  std::vector<double> result = x.values;
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    if (i / stride % x.dims[axis] > 0) result[i] += result[i - stride];
  }
  return result;
}

template <auto Function>
Elements Reduce(const Evaluation& e) {
  const Dense& x = *e.inputs[0];
  const Ints axes = e.integers(1, "axes");
  if (x.values.empty()) return std::nullopt;
  if (axes.empty() && e.node.attributes.Int("noop_with_empty_axes") != 0) return x.values;
  Dense places{.dims = axes.empty() ? Ints(x.rank(), 1) : x.dims};
  for (const int64_t axis : axes) {
    if (NormalizedAxis(axis, x.rank()) < 0) return std::nullopt;
    places.dims[NormalizedAxis(axis, x.rank())] = 1;
  }
  places.values.resize(ElementCount(places.dims));
  std::ranges::generate(places.values, [next = 0.0]() mutable { return next++; });
  const std::vector<double> place_of = *places.BroadcastTo(x.dims);
  std::vector<double> result;
  for (size_t i = 0; i < x.values.size(); ++i) {
    const auto place = static_cast<size_t>(place_of[i]);
    if (place == result.size()) {
      result.push_back(x.values[i]);
    } else {
      result[place] = Function(result[place], x.values[i]);
    }
  }
  return result;
}

// Only the outer product is supported: rotary embeddings use it to compute angles from positions
// and frequencies.
Elements MatMul(const Evaluation& e) {
  const Dense& a = *e.inputs[0];
  const Dense& b = *e.inputs[1];
  const bool is_outer =
      a.rank() >= 2 && b.rank() >= 2 && a.dims.back() == 1 && b.dims[b.rank() - 2] == 1;
  return is_outer ? Binary<kProduct>(e) : std::nullopt;
}

// "i,j->ij" is the same.
Elements Einsum(const Evaluation& e) {
  const std::string_view equation = e.node.attributes.String("equation");
  if (equation != "i,j->ij" || !e.input(1) || e.inputs[0]->rank() != 1) return std::nullopt;
  Dense column = *e.inputs[0];
  column.dims.push_back(1);
  return Binary<kProduct>({e.node, {&column, e.inputs[1]}, e.dtype, e.dims});
}

}  // namespace

Kernel FindArithmeticKernel(const Node& node) {
  static const absl::flat_hash_map<std::string_view, Kernel> kernels = {
      {"Cast", Unary<[](double x) { return x; }>},
      {"Neg", Unary<[](double x) { return -x; }>},
      {"Not", Unary<[](double x) { return x == 0; }>},
      {"Abs", Unary<[](double x) { return std::abs(x); }>},
      {"Floor", Unary<[](double x) { return std::floor(x); }>},
      {"Ceil", Unary<[](double x) { return std::ceil(x); }>},
      {"Reciprocal", Unary<[](double x) { return 1 / x; }>},
      {"Sqrt", Unary<[](double x) { return std::sqrt(x); }>},
      {"Exp", Unary<[](double x) { return std::exp(x); }>},
      {"Log", Unary<[](double x) { return std::log(x); }>},
      {"Cos", Unary<[](double x) { return std::cos(x); }>},
      {"Sin", Unary<[](double x) { return std::sin(x); }>},
      {"Tanh", Unary<[](double x) { return std::tanh(x); }>},
      {"Add", Binary<kSum>},
      {"Sub", Binary<[](double a, double b) { return a - b; }>},
      {"Mul", Binary<kProduct>},
      {"Div", Binary<[](double a, double b) { return a / b; }>},
      {"Pow", Binary<[](double a, double b) { return std::pow(a, b); }>},
      {"Max", Binary<kGreatest>},
      {"Min", Binary<kLeast>},
      {"And", Binary<kLeast>},
      {"Or", Binary<kGreatest>},
      {"Xor", Binary<[](double a, double b) { return a != b; }>},
      {"Equal", Binary<[](double a, double b) { return a == b; }>},
      {"Less", Binary<[](double a, double b) { return a < b; }>},
      {"LessOrEqual", Binary<[](double a, double b) { return a <= b; }>},
      {"Greater", Binary<[](double a, double b) { return b < a; }>},
      {"GreaterOrEqual", Binary<[](double a, double b) { return a >= b; }>},
      {"Mod", Mod},
      {"Clip", Clip},
      {"Range", Range},
      {"ConstantOfShape", ConstantOfShape},
      {"Trilu", Trilu},
      {"CumSum", CumSum},
      {"ReduceSum", Reduce<kSum>},
      {"ReduceProd", Reduce<kProduct>},
      {"ReduceMax", Reduce<kGreatest>},
      {"ReduceMin", Reduce<kLeast>},
      {"MatMul", MatMul},
      {"Einsum", Einsum},
  };
  // Before opset 7, operators had a rule of their own for broadcasting.
  if (!node.domain.empty() || node.attributes.Has("broadcast")) return nullptr;
  const auto found = kernels.find(node.op_type);
  return found == kernels.end() ? nullptr : found->second;
}

}  // namespace npuc
