// MatMul(x, w) [* c]  ->  MatMulNBits(x, Quantize([c *] w)), where w is floats, or with
// --requantize the floats that its quantized form stands for.
#include <algorithm>
#include <cmath>

#include "passes/edits.h"
#include "support/text.h"
#include "weights/cast.h"
#include "weights/dequantize.h"
#include "weights/matrix_views.h"
#include "weights/stored_format.h"

namespace npuc {
namespace {

// A matrix with fewer rows would be mostly padding.
constexpr int64_t kFewestRows = 16;

struct Candidate {
  Node* node;
  std::string name;
  // K x N.
  Tensor matrix;
  std::string from;
  Value* bias = nullptr;
};

std::optional<Tensor> DataOf(const Value* value) {
  return value ? value->constant() : std::nullopt;
}

bool AreConstant(std::span<Value* const> values) {
  return std::ranges::all_of(values,
                             [](const Value* value) { return !value || value->constant(); });
}

std::optional<Candidate> FindFloat(Node& node) {
  const auto matmul = As<op::MatMul>(&node);
  const auto matrix = matmul ? matmul->weights()->constant() : std::nullopt;
  if (!matrix || matrix->dims().size() != 2 || !IsActivationType(matrix->dtype()))
    return std::nullopt;
  return Candidate{&node, matmul->weights()->name(), *matrix, StoredFormat(*matrix)};
}

std::optional<Candidate> FindBlockQuantized(Node& node) {
  const auto matmul = As<op::MatMulNBits>(&node);
  if (!matmul || !RefuseWeightFormat(*matmul) || !AreConstant(std::span(node.inputs()).subspan(1)))
    return std::nullopt;
  const Projection w = matmul->projection();
  const auto index = DataOf(matmul->group_index());
  if (w.weights()->type.dtype != DType::kUint8 || !IsActivationType(w.scales()->type.dtype) ||
      w.block_size() * w.bits() % 8 != 0 ||
      (w.zero_points() && w.zero_points()->type.dtype != DType::kUint8 &&
       !IsActivationType(w.zero_points()->type.dtype)) ||
      (index && (index->dtype() != DType::kInt32 || index->element_count() < w.k()))) {
    return std::nullopt;
  }
  const QuantizedMatrix stored{w.k(),
                               w.n(),
                               w.block_size(),
                               *DataOf(w.weights()),
                               *DataOf(w.scales()),
                               DataOf(w.zero_points())};
  return Candidate{&node, w.weights()->name(), Dequantized(stored, w.bits(), index),
                   StrCat(w.bits(), "-bit"), w.bias()};
}

std::optional<Candidate> FindDequantized(Node& node) {
  if (!As<op::MatMul>(&node)) return std::nullopt;
  const auto transpose = As<op::Transpose>(node.input(1)->producer());
  const auto dq = As<op::Dequantize>((transpose ? transpose->x() : node.input(1))->producer());
  if (!dq || !AreConstant(dq->node().inputs())) return std::nullopt;
  const Tensor values = *dq->x()->constant();
  const Tensor scales = *dq->input(1)->constant();
  std::optional<Tensor> zeros = DataOf(dq->input(2));
  if (values.dims().size() != 2 ||
      (values.dtype() != DType::kInt8 && values.dtype() != DType::kUint8) ||
      values.element_count() == 0 || !IsActivationType(scales.dtype()) ||
      (zeros && zeros->type() != scales.type().As(values.dtype()))) {
    return std::nullopt;
  }
  // How many values in each direction share a scale.
  Ints tile = dq->block_size() > 0 ? Ints{1, 1} : values.dims();
  if (scales.element_count() > 1 || dq->block_size() > 0)
    tile[dq->axis()] = std::max<int64_t>(dq->block_size(), 1);
  const Ints tiles = {CeilDiv(values.dims()[0], tile[0]), CeilDiv(values.dims()[1], tile[1])};
  if (scales.element_count() != tiles[0] * tiles[1]) return std::nullopt;
  if (zeros) zeros = zeros->Reshaped(tiles);
  const Tensor matrix = DequantizedTiles(values, scales.Reshaped(tiles), zeros, tile[0], tile[1]);
  return Candidate{&node, dq->x()->name(),
                   transpose && transpose->transposes_matrix() ? Transposed(matrix) : matrix,
                   "8-bit"};
}

// Blocks of 32 lose least, so others are only for a library that has more kernels for them.
int64_t ChooseBlockSize(std::span<const Candidate> candidates, const NpuSupport& support) {
  const auto covered = [&](int64_t block_size) {
    return std::ranges::count_if(candidates, [&](const Candidate& candidate) {
      const Ints& dims = candidate.matrix.dims();
      return support.Has(support.MatMulKernel(dims[0], dims[1], block_size));
    });
  };
  return covered(128) > covered(32) ? 128 : 32;
}

class Quantizer {
 public:
  explicit Quantizer(PassContext& context) : context_(context) {}

  void Replace(const Candidate& candidate) {
    const Node& old = *candidate.node;
    Value* result = old.output();
    float factor = 1;
    // Scales that are multiplied afterwards would no longer be exact in bf16.
    if (const Node* mul = SoleReader(*result); mul && mul->IsAnyOf({"Mul"}) && !candidate.bias) {
      const Value* other = mul->input(mul->input(0) == result ? 1 : 0);
      if (std::isnormal(ScalarOf(other).value_or(0)) && other->type.rank() <= result->type.rank()) {
        factor = *ScalarOf(other);
        result = mul->output();
      }
    }
    std::vector<Value*> inputs = {old.input(0)};
    std::ranges::copy(OperandsFor(candidate, factor), std::back_inserter(inputs));
    if (candidate.bias) inputs.insert(inputs.end(), {nullptr, candidate.bias});
    const Ints& dims = candidate.matrix.dims();
    Value* fresh = BuilderBehind(old, context_)
                       .Add(op::MatMulNBits::kInfo.name, inputs,
                            {{"K", dims[0]},
                             {"N", dims[1]},
                             {"bits", 4},
                             {"block_size", context_.preparation().block_size}});
    ReplaceAndSweep(*result, *fresh);
    if (old.erased()) fresh->producer()->name = old.name;
  }

 private:
  using Operands = std::array<Value*, 3>;

  // Nodes that share their weights keep doing so.
  const Operands& OperandsFor(const Candidate& candidate, float factor) {
    const auto [entry, is_new] =
        operands_.try_emplace({&candidate.matrix.recipe(), candidate.matrix.dims(), factor});
    if (!is_new) return entry->second;
    const Tensor matrix = factor == 1
                              ? candidate.matrix
                              : Scaled(CastFinite(candidate.matrix, DType::kFloat32), factor);
    const auto [quantized, error] =
        Quantize(matrix, context_.preparation().block_size, candidate.node->input(0)->type.dtype);
    context_.RecordQuantized(
        {candidate.name, candidate.node->name, candidate.from, quantized.k, quantized.n, error});
    const auto add = [&](std::string_view suffix, const Tensor& tensor) {
      return context_.graph().AddConstant(
          context_.graph().UniqueValueName(StrCat(candidate.name, suffix)), tensor);
    };
    return entry->second = {add(".quants", quantized.quants), add(".scales", quantized.scales),
                            add(".zero_points", *quantized.zero_points)};
  }

  PassContext& context_;
  std::map<std::tuple<const Recipe*, Ints, float>, Operands> operands_;
};

// A table that was quantized in its file has far less precision than fp16 does.
void NarrowDecodedTable(Node& lookup, PassContext& context) {
  const auto table = lookup.IsAnyOf({"Gather"}) ? lookup.input(0)->constant() : std::nullopt;
  if (!table || table->dtype() != DType::kFloat32 || StoredFormat(*table) == Name(DType::kFloat32))
    return;
  GraphBuilder builder = BuilderBehind(lookup, context);
  Value* narrow = builder.Constant("table", CastFinite(*table, DType::kFloat16));
  ReplaceAndSweep(*lookup.output(),
                  *builder.Cast(builder.Add("Gather", {narrow, lookup.input(1)}, lookup.attributes),
                                DType::kFloat32));
  context.Warn(StrCat("the ", StoredFormat(*table), " embedding table is rounded to f16"));
}

Status QuantizeWeights(PassContext& context) {
  Preparation& preparation = context.preparation();
  std::vector<Candidate> candidates;
  int unfit = 0;
  for (Node* node : context.graph().nodes()) {
    std::optional<Candidate> candidate =
        As<op::MatMul>(node) ? FindDequantized(*node) : FindBlockQuantized(*node);
    if (candidate && !preparation.requantize) {
      ++unfit;
      continue;
    }
    if (!candidate && preparation.quantize) candidate = FindFloat(*node);
    if (!candidate || candidate->matrix.element_count() == 0) continue;
    if (candidate->matrix.dims()[0] < kFewestRows) {
      context.Miss(*node, StrCat("its matrix has fewer than ", kFewestRows, " rows"));
    } else if (!IsActivationType(node->input(0)->type.dtype)) {
      context.Miss(*node, "the type of its input is not known");
    } else {
      candidates.push_back(*std::move(candidate));
    }
  }
  if (unfit > 0)
    context.Note(StrCat("--requantize would let the NPU take ", Plural(unfit, "more matmul")));
  if (candidates.empty()) return OkStatus();

  if (preparation.block_size == 0)
    preparation.block_size = ChooseBlockSize(candidates, context.support());
  Quantizer quantizer(context);
  for (const Candidate& candidate : candidates) {
    quantizer.Replace(candidate);
    context.Count();
  }
  for (Node* node : context.graph().nodes()) NarrowDecodedTable(*node, context);
  context.Warn(StrCat("quantizing to 4 bits in blocks of ", preparation.block_size,
                      " is lossy; report.json gives each matrix's error"));
  return OkStatus();
}

const Registered kPass({.name = "quantize",
                        .summary = "Turns the float weights of each MatMul into 4-bit blocks",
                        .subpasses = {{"", QuantizeWeights}},
                        .stage = Stage::kPrepare,
                        .is_lossy = true});

}  // namespace
}  // namespace npuc
