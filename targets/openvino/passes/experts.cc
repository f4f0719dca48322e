#include "targets/openvino/passes/experts.h"

#include <absl/strings/str_format.h>

#include "ir/gelu_experts.h"
#include "ir/ops.h"
#include "support/half.h"
#include "weights/formats/experts.h"
#include "weights/views/bit_fields.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc::openvino {
namespace {

// One layer of all experts, with the rows of one expert after the other.
struct Bank {
  static std::optional<Bank> Of(const Node& mixture, int fc) {
    if (const auto quantized = As<op::QMoE>(&mixture)) {
      const std::optional<QuantizedMatrix> matrix = BankOf(*quantized, fc);
      if (!matrix || matrix->zero_points || mixture.origin.pass != "quantize") return std::nullopt;
      const Projection w = quantized->operands(fc);
      return Bank{w.weights(), w.bias(), matrix->quants.Reshaped({matrix->n, matrix->k / 2}),
                  PickColumns(matrix->scales.Reshaped({matrix->n, matrix->blocks()}), {0})};
    }
    const std::optional<std::array<Tensor, 2>> floats = FloatBanksOf(mixture);
    if (!floats) return std::nullopt;
    const Tensor rows = CastFinite(Transposed((*floats)[fc]), DType::kFloat16);
    const std::vector<float> ones(rows.dims()[0], 1);
    return Bank{op::MoE(mixture).weights(fc), op::MoE(mixture).bias(fc), rows,
                Tensor::FromFloats(DType::kFloat16, {rows.dims()[0], 1}, ones)};
  }

  int64_t experts() const { return original->type.dim(0).size(); }
  int64_t n() const { return rows.dims()[0] / experts(); }

  // The gates (`first` 0) or the ups (1).
  Bank EveryOther(int first) const {
    std::vector<int32_t> picked(rows.dims()[0] / 2);
    for (size_t i = 0; i < picked.size(); ++i) picked[i] = static_cast<int32_t>(2 * i + first);
    return {original, nullptr, PickRows(rows, picked), PickRows(scales, picked), true};
  }

  Value* Project(Value* x, Ops& ops) const {
    const bool is_packed = rows.dtype() == DType::kUint8;
    const Ints dims = {experts(), n(), rows.dims()[1] * (is_packed ? 2 : 1)};
    const Tensor data =
        is_packed ? WithSignsFlipped(rows, 4).Viewed(DType::kInt4, dims) : rows.Reshaped(dims);
    const BankForm form{
        is_part ? ops.Constant("weights", data) : ops.ConstantFor(*original, data),
        ops.Constant("scales", CastFinite(scales, DType::kFloat16).Reshaped({experts(), n(), 1}))};
    return ops.MatMul(x, form.Widen(ops), true);
  }

  Value* ProjectWithBias(Value* x, Ops& ops) const {
    const Ints dims = {experts(), 1, n()};
    Value* product = Project(x, ops);
    return ops.Add(
        "Add",
        {product, bias ? ops.ConstantFor(
                             *bias, CastFinite(*bias->constant(), DType::kFloat32).Reshaped(dims))
                       : ops.Constant("bias", Tensor::Filled(DType::kFloat32, dims, 0))});
  }

  Value* original;
  Value* bias;
  // fp16, or pairs of 4-bit values.
  Tensor rows;
  Tensor scales;
  bool is_part = false;
};

// (clamp(up) + beta) * g * sigmoid(alpha * g), with g = min(gate, limit)
Value* Swiglu(Value* pairs, const Attributes& given, Ops& ops) {
  const float limit = std::min(given.Float("swiglu_limit", kLargestFp16), kLargestFp16);
  Value* gate = ops.Add("Minimum", {ops.Slice(pairs, 0, INT64_MAX, 2), ops.Scalar(limit)});
  Value* up =
      ops.Add("Clamp", {ops.Slice(pairs, 1, INT64_MAX, 2)},
              {{"min", absl::StrFormat("%.9g", -limit)}, {"max", absl::StrFormat("%.9g", limit)}});
  Value* linear = ops.Add("Add", {up, ops.Scalar(given.Float("activation_beta"))});
  return ops.Add(
      "Multiply",
      {linear, ops.Add("Swish", {gate, ops.Scalar(given.Float("activation_alpha", 1))})});
}

}  // namespace

// The plugin wants a MatMul right before the Softmax. A product with the identity gives it one,
// whatever has made the scores.
Value* ExpertLowering::Shares(Value* scores, int64_t experts, int64_t chosen, Ops& ops) {
  if (!identities_.contains(experts)) {
    std::vector<float> identity(experts * experts);
    for (int64_t i = 0; i < experts; ++i) identity[i * experts + i] = 1;
    identities_.emplace(experts, Tensor::FromFloats(DType::kFloat32, {experts, experts}, identity));
  }
  Value* product = ops.MatMul(scores, ops.Constant("identity", identities_.at(experts)), true);
  Value* odds = ops.Add("Softmax", {product}, {{"axis", "-1"}});
  const std::vector<Value*> top = ops.AddWithOutputs("TopK", {odds, ops.Integer(chosen)}, 2);
  Value* normalized = ops.Add("Divide", {top[0], ops.ReduceSum(top[0], -1, true)});
  Value* shape = ops.Add("ShapeOf", {scores});
  Value* zeros = ops.Broadcast(ops.Scalar(0), shape, "numpy");
  Value* shares = ops.Add("ScatterElementsUpdate", {zeros, top[1], normalized, ops.Integer(1)});
  return ops.Unsqueeze(ops.Reshape(ops.Transpose(shares, {1, 0}), {experts, 1, -1}), {3});
}

StatusOr<Value*> ExpertLowering::Mix(const Node& mixture, Ops& ops) {
  constexpr int64_t kMostExperts = 4096;
  const Attributes& given = mixture.attributes;
  const std::array banks = {Bank::Of(mixture, 0), Bank::Of(mixture, 1)};
  const bool is_gelu = given.String("activation_type") == kGeglu;
  if (!banks[0] || !banks[1] || (is_gelu && (banks[0]->bias || banks[1]->bias)))
    return BadInput("its experts are no constant, interleaved SwiGLU in floats or in 4 bits");
  if (given.Int("normalize_routing_weights") != 1 || given.Int("use_sparse_mixer") != 0)
    return BadInput("its routing is not a softmax over the chosen experts");
  const int64_t experts = banks[0]->experts();
  const int64_t chosen = given.Int("k", 1);
  if (experts > kMostExperts) return BadInput("it has more than ", kMostExperts, " experts");
  if (const int64_t earlier = std::exchange(chosen_, chosen); earlier != 0 && earlier != chosen)
    return BadInput("it chooses ", chosen, " experts and an earlier layer ", earlier,
                    ", and the NPU plugin needs one number");

  // The plugin looks for experts only in a model that has these names.
  Ops router = ops.Within(".mlp.router");
  Ops each = ops.Within(".mlp.experts");
  Value* x = mixture.input(0);
  const int64_t width = banks[1]->n();
  Value* shares = Shares(mixture.input(1), experts, chosen, router);
  Value* rows =
      each.Reshape(each.Add("Tile", {ops.Reshape(x, {-1, width}), each.Integers({experts, 1})}),
                   {experts, -1, width});
  if (is_gelu) {
    Value* gate = each.Add("Gelu", {banks[0]->EveryOther(0).Project(rows, each)},
                           {{"approximation_mode", "TANH"}});
    rows = each.Add("Multiply", {gate, banks[0]->EveryOther(1).Project(rows, each)});
    rows = banks[1]->Project(rows, each);
  } else {
    rows = Swiglu(banks[0]->ProjectWithBias(rows, each), given, each);
    rows = banks[1]->ProjectWithBias(rows, each);
  }
  Value* weighted = each.Add("Multiply", {each.Reshape(rows, {experts, 1, -1, width}), shares});
  Value* sum = each.ReduceSum(weighted, 0, false);
  return ops.Add("Reshape", {sum, ops.Add("ShapeOf", {x})});
}

}  // namespace npuc::openvino
