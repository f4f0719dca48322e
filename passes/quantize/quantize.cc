// MatMul(x, w) [* c]  ->  MatMulNBits(x, Quantize([c *] w)), where w is floats, or with
// --requantize the floats that its quantized form stands for. The result has 4 bits, or 8 if
// the options say so for w.
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "passes/quantize/rounding.h"
#include "passes/utils/edits.h"
#include "passes/utils/matrices.h"
#include "support/regex.h"
#include "support/text.h"
#include "weights/formats/experts.h"
#include "weights/quantize/int8_rows.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/stored_format.h"

namespace npuc {
namespace {

// A matrix with fewer rows would be mostly padding.
constexpr int64_t kFewestRows = 16;

Candidate CandidateOf(ConstantMatrix matrix, Node& node) {
  Value* result = node.output();
  // Scales that are multiplied afterwards would no longer be exact in bf16.
  if (const Node* mul = SoleReader(*result); mul && mul->IsAnyOf({"Mul"}) && !matrix.bias) {
    const Value* other = mul->input(mul->input(0) == result ? 1 : 0);
    if (std::isnormal(ScalarOf(other).value_or(0)) && other->type.rank() <= result->type.rank())
      return {std::move(matrix), &node, mul->output(), *ScalarOf(other)};
  }
  return {std::move(matrix), &node, result};
}

std::vector<Candidate> Take(std::vector<Candidate>& candidates,
                            absl::FunctionRef<bool(const Candidate&)> is_wanted) {
  const auto tail = std::ranges::stable_partition(candidates, std::not_fn(is_wanted));
  std::vector<Candidate> taken(tail.begin(), tail.end());
  candidates.erase(tail.begin(), tail.end());
  return taken;
}

// Takes out the float matrices that the patterns of `flag` name, by their own name or their node's.
StatusOr<std::vector<Candidate>> TakeNamed(std::vector<Candidate>& candidates,
                                           std::span<const std::string> patterns,
                                           std::string_view flag, PassContext& context) {
  std::set<const Node*> named;
  for (const std::string& pattern : patterns) {
    const std::string given = StrCat(flag, " '", pattern, "'");
    ABSL_ASSIGN_OR_RETURN(const Regex regex, Within(Regex::Compile(pattern), given));
    bool is_found = false;
    for (const Candidate& candidate : candidates) {
      for (const std::string& name : {candidate.name, candidate.node->name}) {
        ABSL_ASSIGN_OR_RETURN(const bool matches, Within(regex.IsFoundIn(name), given));
        if (!matches || candidate.is_quantized) continue;
        named.insert(candidate.node);
        is_found = true;
      }
    }
    if (!is_found) context.Warn(StrCat(given, " matches no float matrix"));
  }
  std::vector<Candidate> taken =
      Take(candidates, [&](const Candidate& each) { return named.contains(each.node); });
  if (!taken.empty()) context.Note(StrCat(flag, " spares ", Plural(taken.size(), "matmul")));
  return taken;
}

// Experts, and matrices that fill no whole blocks, have no 8-bit form.
bool FitsInt8(const Candidate& candidate) {
  return !As<op::MoE>(candidate.node) && candidate.floats.dims()[0] % kSmallestInt8Block == 0;
}

// The head causes much of a model's loss, and in 8 bits can share its values with a tied table. A
// table in 4 bits could share only a head in 4 bits.
bool PrefersInt8Head(std::span<const Candidate> candidates, const PassContext& context) {
  const auto head = std::ranges::find_if(
      candidates, [&](const Candidate& each) { return IsHead(each, context); });
  return head != candidates.end() && FitsInt8(*head) && context.contract().takes_int8 &&
         context.quantization().embedding != "int4";
}

// Takes out the matrices that are not to have 4 bits, and gives those of them that get 8.
StatusOr<std::vector<Candidate>> TakeWiderMatrices(std::vector<Candidate>& candidates,
                                                   PassContext& context) {
  const QuantizationOptions& options = context.quantization();
  ABSL_RETURN_IF_ERROR(TakeNamed(candidates, options.keep_float, "--keep-float", context).status());
  ABSL_ASSIGN_OR_RETURN(std::vector<Candidate> in_int8,
                        TakeNamed(candidates, options.keep_int8, "--keep-int8", context));
  const auto is_to_be = [&](std::string_view format) {
    return [&, format](const Candidate& each) {
      const bool is_head = IsHead(each, context) && !options.head.empty();
      return !each.is_quantized && (is_head ? options.head : options.quantize) == format;
    };
  };
  Take(candidates, is_to_be("float"));
  std::ranges::move(Take(candidates, is_to_be("int8")), std::back_inserter(in_int8));
  if (const size_t unfit = std::erase_if(in_int8, std::not_fn(FitsInt8)); unfit > 0) {
    context.Warn(StrCat("int8 leaves ", Plural(unfit, "matmul"),
                        " float, since it takes no experts, and K must be a multiple of ",
                        kSmallestInt8Block));
  }
  return in_int8;
}

// A table that was quantized in its file has far less precision than fp16 does.
void NarrowDecodedTable(Node& lookup, PassContext& context) {
  const auto table = lookup.IsAnyOf({"Gather"}) ? lookup.input(0)->constant() : std::nullopt;
  if (!table || table->dtype() != DType::kFloat32 || StoredFormat(*table) == Name(DType::kFloat32))
    return;
  GraphBuilder builder = BuilderAfter(lookup, context);
  Value* narrow = builder.Constant("table", CastFinite(*table, DType::kFloat16));
  ReplaceAndSweep(*lookup.output(),
                  *builder.Cast(builder.Add("Gather", {narrow, lookup.input(1)}, lookup.attributes),
                                DType::kFloat32));
  context.Remark(StrCat("the ", StoredFormat(*table), " embedding table is rounded to f16"));
}

// Nothing unless the node is a mixture of experts to be quantized.
std::optional<Candidate> ExpertsOf(Node& node, PassContext& context) {
  const auto moe = As<op::MoE>(&node);
  if (!moe || !context.quantization().rounds_floats()) return std::nullopt;
  const std::optional<std::array<Tensor, 2>> banks = FloatBanksOf(node);
  if (banks && BlockSizeFor(*banks, kQuantizerBlockSizes[0]) == kQuantizerBlockSizes[0])
    return Candidate{
        {moe->weights(0)->name(), (*banks)[0], StoredFormat((*banks)[0])}, &node, node.output()};
  context.Miss(node,
               banks ? StrCat("its experts' widths are no multiples of ", kQuantizerBlockSizes[0])
                     : "its experts are not a constant, interleaved SwiGLU");
  return std::nullopt;
}

// The front ends decode the quantized types that no NPU has, such as GGUF's Q4_K, to floats.
void WarnOfSecondRounding(std::span<const Candidate> matmuls, PassContext& context) {
  std::set<std::string_view> formats;
  std::vector<Tensor> decoded;
  for (const Candidate& each : matmuls) {
    if (each.is_quantized || !IsQuantizedFormat(each.format)) continue;
    formats.insert(each.format);
    decoded.push_back(each.floats);
  }
  if (decoded.empty()) return;
  std::string cost = "the whole error of 4 bits";
  if (context.reads_matrices()) {
    const Tensor& middle = decoded[decoded.size() / 2];
    const auto [blocks, error] =
        Quantize(Columns(middle, 0, std::min<int64_t>(middle.dims()[1], 64)), FormatOf(context),
                 DType::kFloat32);
    if (blocks.scales.SmallBytes())
      cost = absl::StrFormat("an error of %.0f%% of their size, in a sample,",
                             100 * error().value_or(0));
  }
  context.Warn(
      StrCat("the source's ", absl::StrJoin(formats, ", "), " weights in ",
             Plural(decoded.size(), "matmul"), " are rounded a second time, which adds ", cost,
             " to the loss that they have; the model's float checkpoint is the better input"));
}

std::vector<Candidate> FloatMatMulsBeside(std::span<const Candidate> taken, const Graph& graph) {
  std::set<const Node*> known;
  for (const Candidate& each : taken) known.insert(each.node);
  std::vector<Candidate> others;
  for (Node* node : graph.nodes()) {
    std::optional<ConstantMatrix> matrix = known.contains(node) ? std::nullopt : MatrixOf(*node);
    if (matrix && !matrix->is_quantized && matrix->floats.element_count() > 0)
      others.push_back({*std::move(matrix), node, node->output()});
  }
  return others;
}

// Finds the matrices that the options and the device allow to round, and says why others stay.
std::vector<Candidate> FindCandidates(PassContext& context) {
  const QuantizationOptions& options = context.quantization();
  std::vector<Candidate> candidates;
  const bool has_own_format = !context.contract().own_weights_flag.empty();
  const bool is_lpbq = context.contract().has_integer_matmuls;
  int unfit = 0;
  for (Node* node : context.graph().nodes()) {
    if (std::optional<Candidate> experts = ExpertsOf(*node, context))
      candidates.push_back(*std::move(experts));
    if (!is_lpbq && HasUsualInt4Weights(*node, options.symmetric)) continue;
    std::optional<ConstantMatrix> matrix = MatrixOf(*node);
    if (!matrix || matrix->floats.element_count() == 0) continue;
    if (!(matrix->is_quantized ? options.requantize : options.rounds_floats())) {
      unfit += matrix->is_quantized && !context.device().JudgesQuantizedWeights() ? 1 : 0;
      continue;
    }
    if (matrix->floats.dims()[0] < kFewestRows) {
      context.Miss(*node, StrCat("its matrix has fewer than ", kFewestRows, " rows"));
    } else if (const Refusal refusal = context.device().RefuseBlocks(matrix->floats.dims()[0],
                                                                     matrix->floats.dims()[1])) {
      context.Miss(*node, *refusal);
    } else if (!IsActivationType(node->input(0)->type.dtype)) {
      context.Miss(*node, "the type of its input is not known");
    } else {
      candidates.push_back(has_own_format ? Candidate{*std::move(matrix), node, node->output()}
                                          : CandidateOf(*std::move(matrix), *node));
    }
  }
  if (has_own_format || is_lpbq) unfit = 0;
  if (unfit > 0 && options.symmetric) {
    context.Warn(StrCat("--symmetric leaves ", Plural(unfit, "quantized matmul"),
                        " unchanged without --requantize"));
  } else if (unfit > 0) {
    context.Note(StrCat("--requantize would let the NPU take ", Plural(unfit, "more matmul")));
  }
  return candidates;
}

Status QuantizeWeights(PassContext& context) {
  QuantizationOptions& options = context.quantization();
  std::vector<Candidate> candidates = FindCandidates(context);
  const bool is_float_source = IsFloatSource(context.graph());
  if (options.head.empty() && is_float_source && PrefersInt8Head(candidates, context))
    options.head = "int8";
  RoundingPlan plan{.is_float_source = is_float_source};
  ABSL_ASSIGN_OR_RETURN(plan.in_int8, TakeWiderMatrices(candidates, context));
  plan.mixtures =
      Take(candidates, [](const Candidate& each) { return As<op::MoE>(each.node).has_value(); });
  plan.matmuls = std::move(candidates);
  if (context.contract().rounds_floats_itself)
    plan.for_target = FloatMatMulsBeside(plan.matmuls, context.graph());
  const bool makes_blocks = !plan.matmuls.empty() || !plan.mixtures.empty();
  if (!makes_blocks && plan.in_int8.empty())
    return plan.for_target.empty() ? OkStatus() : RoundMatrices(plan, context);
  if (options.embedding.empty() && is_float_source && PortOf(context.graph(), Port::kTokens))
    options.embedding = "int8";
  if (options.block_size == 0) {
    std::vector<Ints> matrices;
    for (const Candidate& matmul : plan.matmuls) matrices.push_back(matmul.floats.dims());
    options.block_size = context.device().ChooseBlockSize(matrices);
  }
  context.changes().rounds_matrices = true;
  context.changes().has_lpbq_scales = context.contract().has_integer_matmuls;
  std::vector<Candidate> in_blocks = plan.matmuls;
  in_blocks.insert(in_blocks.end(), plan.mixtures.begin(), plan.mixtures.end());
  WarnOfSecondRounding(in_blocks, context);
  if (!plan.mixtures.empty() && context.contract().needs_channel_wise_experts)
    context.Note("experts get one scale for each channel, so that the runtime can skip them");
  ABSL_RETURN_IF_ERROR(RoundMatrices(plan, context));
  if (!options.embedding.starts_with("int") && context.contract().own_weights_flag.empty()) {
    for (Node* node : context.graph().nodes()) NarrowDecodedTable(*node, context);
  }
  if (!makes_blocks) return OkStatus();
  context.Remark(StrCat("quantizing to 4 bits ",
                        context.contract().is_channel_wise
                            ? "with one scale for each channel"
                            : StrCat("in blocks of ", options.block_size),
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
