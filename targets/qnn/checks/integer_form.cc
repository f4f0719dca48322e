#include "targets/qnn/checks/integer_form.h"

#include "exec/accuracy.h"
#include "exec/overflow.h"
#include "ir/extract.h"
#include "ir/ops.h"
#include "ir/pairs.h"
#include "passes/utils/edits.h"
#include "passes/utils/experts.h"
#include "support/text.h"
#include "targets/qnn/integer_form.h"
#include "validate/runs/check_logits.h"
#include "weights/quantize/lpbq.h"
#include "weights/views/cast.h"
#include "weights/views/rows.h"

namespace npuc::qnn {
namespace {

bool ReadsPair(const Value* input) { return input->producer() && IsHalfOfPair(*input->producer()); }

Status CheckLpbq(const Projection& w) {
  constexpr int64_t kBandColumns = 1024;
  if (w.zero_points())
    return CheckFailed("it has zero points, so the provider would compute it in fp16");
  if (w.scales()->type.dtype != DType::kFloat16)
    return CheckFailed("it is in fp32, for which the X Elite's compiler spills the weights");
  const Tensor scales = CastFinite(*w.scales()->constant(), DType::kFloat32);
  for (int64_t left = 0; left < w.n(); left += kBandColumns) {
    const int64_t count = std::min(kBandColumns, w.n() - left);
    ABSL_ASSIGN_OR_RETURN(const std::vector<float> band,
                          ReadElements<float>(scales, left * w.blocks(), count * w.blocks()));
    for (int64_t i = 0; i < count; ++i) {
      const std::span column = std::span(band).subspan(i * w.blocks(), w.blocks());
      if (std::ranges::min(column) < 0)
        return CheckFailed("column ", left + i,
                           " has a negative scale, for which the provider falls back to fp16 or "
                           "computes nonsense");
      if (!IsOnLpbqGrid(column))
        return CheckFailed(
            "the scales of column ", left + i,
            " are not 1 to 16 sixteenths of the largest, so the provider would change them");
    }
  }
  return OkStatus();
}

// `plain` is the node in the graph with no pairs.
Status CheckIntegerMatMul(const Node& plain, const std::map<std::string, Node*>& paired) {
  std::vector<const Node*> nodes = {&plain};
  std::ranges::copy(MlpBefore(plain), std::back_inserter(nodes));
  for (const Node* each : nodes) {
    const Node& node = *paired.at(each->name);
    const std::span inputs =
        std::span(node.inputs()).first(each == &plain ? 1 : node.inputs().size());
    if (!PairStartingAt(SoleReader(*node.output())) || !std::ranges::all_of(inputs, ReadsPair))
      return CheckFailed(Describe(node),
                         " does not stand between pairs, so it would compute in fp16");
  }
  return CheckLpbq(op::MatMulNBits(plain).projection());
}

}  // namespace

StatusOr<CheckResult> CheckIntegerForm(const Bundle& bundle) {
  CheckResult result{"integer"};
  int matmuls = 0;
  for (const auto& [stage, model] : bundle.models) {
    if (stage.role != Function::Role::kPrefill) continue;
    std::map<std::string, Node*> paired;
    for (Node* node : model.graph->nodes()) paired[node->name] = node;
    const Model plain = Clone(model);
    RemovePairs(*plain.graph);
    for (const Node* node : plain.graph->nodes()) {
      if (IsHalfOfPair(*node))
        result.failures.push_back(
            {"its pair does not have one positive scale and one zero point", node->name});
      if (!IsInt4ForHtp(*node)) continue;
      ++matmuls;
      Status status = CheckIntegerMatMul(*node, paired);
      if (absl::IsUnavailable(status)) return status;
      if (!status.ok()) result.failures.push_back({std::string(status.message()), node->name});
    }
  }
  if (bundle.layout.prefill_length == kMiscomputedLength)
    result.failures.push_back(
        {StrCat("the compiler gets integer matmuls wrong for ", kMiscomputedLength, " tokens")});
  if (!bundle.layout.has_pairs())
    result.failures.push_back(
        {"the models have pairs, but the bundle was not built with --activations uint16"});
  result.summary = StrCat(Plural(matmuls, "matmul"), " in LPBQ, and ",
                          Plural(PairsOf(*bundle.model().graph).size(), "pair"));
  return result;
}

Status CheckPairsOnPrompt(const Bundle& bundle, const Trial& trial, Validation& validation) {
  const std::vector<int64_t>& tokens = trial.prompt.tokens;
  RunOptions options = trial.options.ForRun("running the pairs");
  ABSL_ASSIGN_OR_RETURN(const Array expected, LogitsOf(CopyInFp32(bundle.model_in_floats()), tokens,
                                                       options, *bundle.convention));
  Model model = CopyInFp32(bundle.model());
  OverflowWatch watch(model);
  const std::vector<Observer> observers = watch.Observers();
  options.observers = observers;
  ABSL_ASSIGN_OR_RETURN(const Array actual, LogitsOf(model, tokens, options, *bundle.convention));

  // Right pairs move a trained model's worst position by up to 0.1.
  LogitErrors errors{.is_median = HasExperts(*model.graph), .tolerance = kWidestLogitTolerance};
  const std::string name = kLogitsName;
  CheckResult& check = validation.checks.emplace_back(
      CheckLogits({{{name, expected}}}, {{{name, actual}}}, {&name, 1}, errors));
  check.name = "pairs";
  if (const std::optional<std::string> finding = watch.TakeFinding()) {
    if (check.failures.empty()) validation.notes.push_back(*finding);
    for (Failure& failure : check.failures) absl::StrAppend(&failure.message, "; ", *finding);
  }
  // A device's limit follows what the bundle loses on the CPU.
  if (validation.replay) {
    for (double& error : validation.replay->errors) error = std::max(error, errors.relative_l2 / 4);
  }
  return OkStatus();
}

}  // namespace npuc::qnn
