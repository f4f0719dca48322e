// MatMul(x, w) [* c]  ->  MatMulNBits(x, Quantize([c *] w)), where w is floats, or with
// --requantize the floats that its quantized form stands for.
#include <algorithm>
#include <cmath>

#include "passes/edits.h"
#include "passes/matrices.h"
#include "support/text.h"
#include "weights/cast.h"
#include "weights/stored_format.h"

namespace npuc {
namespace {

// A matrix with fewer rows would be mostly padding.
constexpr int64_t kFewestRows = 16;

struct Candidate : ConstantMatrix {
  Node* node;
};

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
    const Ints& dims = candidate.floats.dims();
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
        operands_.try_emplace({&candidate.floats.recipe(), candidate.floats.dims(), factor});
    if (!is_new) return entry->second;
    const Tensor matrix = factor == 1
                              ? candidate.floats
                              : Scaled(CastFinite(candidate.floats, DType::kFloat32), factor);
    const auto [quantized, error] =
        Quantize(matrix, context_.preparation().block_size, candidate.node->input(0)->type.dtype);
    context_.RecordQuantized(
        {candidate.name, candidate.node->name, candidate.format, quantized.k, quantized.n, error});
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
    if (HasUsualInt4Weights(*node)) continue;
    std::optional<ConstantMatrix> matrix = MatrixOf(*node);
    if (!matrix || matrix->floats.element_count() == 0) continue;
    if (!(matrix->is_quantized ? preparation.requantize : preparation.quantize)) {
      unfit += matrix->is_quantized ? 1 : 0;
      continue;
    }
    if (matrix->floats.dims()[0] < kFewestRows) {
      context.Miss(*node, StrCat("its matrix has fewer than ", kFewestRows, " rows"));
    } else if (!IsActivationType(node->input(0)->type.dtype)) {
      context.Miss(*node, "the type of its input is not known");
    } else {
      candidates.push_back({*std::move(matrix), node});
    }
  }
  if (unfit > 0)
    context.Note(StrCat("--requantize would let the NPU take ", Plural(unfit, "more matmul")));
  if (candidates.empty()) return OkStatus();

  if (preparation.block_size == 0) {
    std::vector<Ints> matrices;
    for (const Candidate& candidate : candidates) matrices.push_back(candidate.floats.dims());
    preparation.block_size = context.device().ChooseBlockSize(matrices);
  }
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
