#include "targets/openvino/checks/experts_to_onnx.h"

#include <absl/strings/numbers.h>

#include <bit>
#include <numeric>

#include "ir/gelu_experts.h"
#include "ir/ops.h"
#include "support/half.h"
#include "weights/formats/dequantize.h"
#include "weights/formats/experts.h"
#include "weights/views/bit_fields.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"
#include "weights/views/stored_format.h"

namespace npuc::openvino {
namespace {

// Walks from the block's result to its operands. After a mismatch, every step gives null.
class BlockMatcher {
 public:
  StatusOr<ExpertBlock> Match(const Node& last) && {
    const Node* result = block_.last = Take(last.output(), "Reshape");
    block_.x = In(Take(In(result, 1), "ShapeOf"), 0);
    const Node* sum = Take(In(result, 0), "ReduceSum", {{0}}, {"keep_dims", "false"});
    const Node* weighted = Take(In(sum, 0), "Multiply");
    const Node* by_expert = Take(In(weighted, 0), "Reshape");
    const Value* rows =
        ProducerIf(In(by_expert, 0), "Add") ? Swiglu(In(by_expert, 0)) : Geglu(In(by_expert, 0));
    if (!status_.ok()) return status_;
    const BankForm& down = block_.banks.back();
    const int64_t experts = down.experts();
    Require(HasOperands(by_expert, {{experts, 1, -1, down.n()}}), by_expert);
    const Node* tiled = Take(rows, "Reshape", {{experts, -1, down.n()}});
    const Node* tile = Take(In(tiled, 0), "Tile", {{experts, 1}});
    const Node* flat = Take(In(tile, 0), "Reshape", {{-1, down.n()}});
    Require(In(flat, 0) == block_.x, flat);
    for (const BankForm& bank : std::span(block_.banks).first(block_.banks.size() - 1)) {
      const int64_t n = down.k() * (block_.banks.size() == 2 ? 2 : 1);
      Require(bank.data->type == down.data->type.WithDim(1, n).WithDim(2, down.n()), tiled);
    }
    Router(In(weighted, 1), experts);
    if (!status_.ok()) return status_;
    return std::move(block_);
  }

 private:
  static const Value* In(const Node* node, int slot) { return node ? node->input(slot) : nullptr; }

  // Whether the operands from the second on are these integers.
  static bool HasOperands(const Node* node, const std::vector<Ints>& expected) {
    int slot = 0;
    return std::ranges::all_of(expected, [&](const Ints& each) {
      const Value* operand = In(node, ++slot);
      return operand && operand->initializer() && operand->initializer()->SmallInts() == each;
    });
  }

  void Require(bool holds, const Node* node) {
    if (holds || !status_.ok()) return;
    status_ = BadInput(node ? Describe(*node) : "a layer",
                       " is not as in the experts that the NPU plugin runs sparsely");
  }

  const Node* Take(const Value* value, std::string_view type,
                   const std::vector<Ints>& operands = {},
                   std::pair<std::string_view, std::string_view> attribute = {}) {
    const Node* node = ProducerIf(value, type);
    Require(node && HasOperands(node, operands) &&
                node->attributes.String(attribute.first) == attribute.second,
            value ? value->producer() : nullptr);
    if (!status_.ok()) return nullptr;
    block_.layers.push_back(node);
    return node;
  }

  float Scalar(const Node* node, int slot) {
    const std::optional<float> value = In(node, slot) ? ScalarOf(In(node, slot)) : std::nullopt;
    Require(value.has_value(), node);
    return value.value_or(0);
  }

  // These three give the rows that the layers start from.
  const Value* Project(const Value* product) {
    const Node* matmul = Take(product, "MatMul", {}, {"transpose_b", "true"});
    const std::optional<BankForm> bank = BankForm::Of(In(matmul, 1));
    Require(bank.has_value(), matmul);
    if (bank) block_.banks.insert(block_.banks.begin(), *bank);
    return In(matmul, 0);
  }

  const Value* Geglu(const Value* result) {
    const Node* gated = Take(Project(result), "Multiply");
    const Value* rows = Project(In(gated, 1));
    const Node* gelu = Take(In(gated, 0), "Gelu", {}, {"approximation_mode", "TANH"});
    Require(Project(In(gelu, 0)) == rows, gelu);
    block_.attributes = {{"activation_type", std::string(kGeglu)},
                         {"activation_alpha", 1.F},
                         {"activation_beta", 0.F}};
    return rows;
  }

  const Value* Swiglu(const Value* result) {
    const auto project_with_bias = [&](const Value* sum, int fc) {
      const Node* add = Take(sum, "Add");
      const Value* rows = Project(In(add, 0));
      const Value* bias = block_.biases[fc] = In(add, 1);
      Require(status_.ok() && bias->initializer() &&
                  bias->type == block_.banks[0]
                                    .scales->type.As(DType::kFloat32)
                                    .WithDim(1, 1)
                                    .WithDim(2, block_.banks[0].n()),
              add);
      return rows;
    };
    const auto every_other = [&](const Node* reader, int64_t first) {
      return In(Take(In(reader, 0), "Slice", {{first}, {INT64_MAX}, {2}, {-1}}), 0);
    };
    const Node* gated = Take(project_with_bias(result, 1), "Multiply");
    const Node* linear = Take(In(gated, 0), "Add");
    const Node* clamp = Take(In(linear, 0), "Clamp");
    const Node* swish = Take(In(gated, 1), "Swish");
    const Node* gate = Take(In(swish, 0), "Minimum");
    const float limit = Scalar(gate, 1);
    for (const auto& [key, expected] : {std::pair{"min", -limit}, {"max", limit}}) {
      float bound = 0;
      Require(clamp && absl::SimpleAtof(clamp->attributes.String(key), &bound) && bound == expected,
              clamp);
    }
    block_.attributes = {{"activation_type", "swiglu"},
                         {"activation_alpha", Scalar(swish, 1)},
                         {"activation_beta", Scalar(linear, 1)}};
    if (limit < kLargestFp16) block_.attributes.Set("swiglu_limit", limit);
    const Value* pairs = every_other(gate, 0);
    Require(every_other(clamp, 1) == pairs, clamp);
    return project_with_bias(pairs, 0);
  }

  void Router(const Value* shares, int64_t experts) {
    const Node* by_expert =
        Take(In(Take(shares, "Unsqueeze", {{3}}), 0), "Reshape", {{experts, 1, -1}});
    const Node* scatter =
        Take(In(Take(In(by_expert, 0), "Transpose", {{1, 0}}), 0), "ScatterElementsUpdate");
    const Node* normalized = Take(In(scatter, 2), "Divide");
    const Node* total = Take(In(normalized, 1), "ReduceSum", {{-1}}, {"keep_dims", "true"});
    const Node* top = Take(In(normalized, 0), "TopK");
    const Node* odds = Take(In(top, 0), "Softmax", {}, {"axis", "-1"});
    const Node* product = Take(In(odds, 0), "MatMul");
    const Node* zeros = Take(In(scatter, 0), "Broadcast");
    const Node* shape = Take(In(zeros, 1), "ShapeOf");
    if (!status_.ok()) return;
    block_.scores = In(product, 0);
    const auto integer = [](const Value* value) {
      const Tensor* data = value->initializer();
      const Ints values = data ? data->SmallInts().value_or(Ints()) : Ints();
      return values.size() == 1 ? values[0] : 0;
    };
    Require(IsIdentity(In(product, 1), experts), product);
    Require(Scalar(zeros, 0) == 0 && In(shape, 0) == block_.scores &&
                integer(In(scatter, 3)) == 1 && In(scatter, 1) == top->output(1) &&
                In(normalized, 0) == top->output() && In(total, 0) == top->output(),
            scatter);
    const int64_t chosen = integer(In(top, 1));
    Require(chosen >= 1 && chosen <= experts, top);
    if (top->name.find(".mlp.router") == std::string::npos)
      status_.Update(BadInput(Describe(*top),
                              " lacks '.mlp.router' in its name, without which the "
                              "NPU plugin runs every expert"));
    for (const auto& [key, value] : {std::pair{"swiglu_fusion", int64_t{1}},
                                     {"k", chosen},
                                     {"normalize_routing_weights", 1},
                                     {"use_sparse_mixer", 0}})
      block_.attributes.Set(key, value);
  }

  static bool IsIdentity(const Value* matrix, int64_t size) {
    if (!matrix->initializer() || matrix->type != Type{DType::kFloat32, Shape{size, size}})
      return false;
    const auto values = ReadElements<float>(*matrix->initializer(), 0, size * size);
    for (int64_t i = 0; values.ok() && i < size * size; ++i) {
      if ((*values)[i] != (i % (size + 1) == 0 ? 1 : 0)) return false;
    }
    return values.ok();
  }

  ExpertBlock block_;
  Status status_;
};

// The rows of one matrix, or those of two in turn.
Tensor InterleavedRows(std::span<const BankForm> banks,
                       absl::FunctionRef<Tensor(const BankForm&)> rows_of) {
  Tensor first = rows_of(banks[0]);
  if (banks.size() == 1) return first;
  const int64_t height = first.dims()[0];
  return SideBySide({first, rows_of(banks[1])}).Reshaped({2 * height, first.dims()[1]});
}

}  // namespace

StatusOr<ExpertBlock> ExpertBlock::StartingAt(const Node& tile) {
  const Node* node = &tile;
  while (node->op_type != "ReduceSum" && node->output() && !node->output()->uses().empty())
    node = node->output()->uses()[0].node;
  if (!node->output() || node->output()->uses().size() != 1 || node->output()->IsGraphOutput())
    return BadInput("npuc writes a Tile only for experts");
  return BlockMatcher().Match(*node->output()->uses()[0].node);
}

StatusOr<Value*> ExpertBlock::ToOnnx(Value* rows, Value* logits, int64_t block_size,
                                     GraphBuilder& builder) const {
  const BankForm& down = banks.back();
  const std::array layers_of = {std::span(banks).first(banks.size() - 1), std::span(banks).last(1)};
  const auto restated = [&](const Value* constant, const Tensor& data, const Ints& dims) {
    return builder.model().graph->AddConstant(constant->name(), data.Reshaped(dims));
  };
  const auto scales_of = [](const BankForm& bank) {
    return CastFinite(*bank.scales->initializer(), DType::kFloat32)
        .Reshaped({bank.experts() * bank.n(), 1});
  };
  Routing routing{rows, logits, down.experts(), {}, attributes};
  for (const int fc : {0, 1}) {
    if (!biases[fc]) continue;
    const Tensor& bias = *biases[fc]->initializer();
    routing.biases[fc] = restated(biases[fc], bias, {bias.dims()[0], bias.dims()[2]});
  }
  if (down.tensor().dtype() == DType::kFloat16) {
    std::vector operands = {rows, logits};
    for (const int fc : {0, 1}) {
      const Tensor floats = InterleavedRows(layers_of[fc], [&](const BankForm& bank) {
        const Tensor wide = CastFinite(bank.tensor(), DType::kFloat32);
        return DequantizedTiles(wide.Reshaped({bank.experts() * bank.n(), bank.k()}),
                                scales_of(bank), std::nullopt, 1, bank.k());
      });
      operands.push_back(
          restated(layers_of[fc][0].data, WithStoredFormat(floats, "f16"),
                   {routing.count, floats.dims()[0] / routing.count, floats.dims()[1]}));
      operands.push_back(routing.biases[fc]);
    }
    if (!operands.back()) operands.pop_back();
    return builder.Add(op::MoE::kInfo.name, operands, attributes);
  }
  block_size = std::gcd(block_size, std::gcd(down.k(), down.n()));
  if (block_size < 16 || !std::has_single_bit(static_cast<uint64_t>(block_size)))
    return BadInput("npuc writes no 4-bit experts of ", down.n(), " x ", down.k());
  const auto matrix_of = [&](int fc) {
    const Tensor quants = InterleavedRows(layers_of[fc], [](const BankForm& bank) {
      return WithSignsFlipped(bank.tensor(), 4)
          .Viewed(DType::kUint8, {bank.experts() * bank.n(), bank.k() / 2});
    });
    const int64_t k = layers_of[fc][0].k();
    return QuantizedMatrix{k, quants.dims()[0], block_size, quants,
                           PickColumns(InterleavedRows(layers_of[fc], scales_of),
                                       std::vector<int32_t>(k / block_size))};
  };
  return AddQuantizedExperts(builder, routing, {matrix_of(0), matrix_of(1)},
                             {banks[0].data->name(), down.data->name()});
}

}  // namespace npuc::openvino
