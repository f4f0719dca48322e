#include "validate/ruin.h"

#include <absl/strings/str_format.h>

#include "exec/logits.h"
#include "ir/extract.h"
#include "passes/matrices.h"
#include "validate/check_logits.h"
#include "validate/graft.h"
#include "validate/stored_weights.h"

namespace npuc {
namespace {

// The KL divergences, in nats, from which the loss of one matrix and the loss of all are ruinous.
// docs/4-reference/validation.md sets them beside the losses of trained models.
constexpr double kRuinousLoss = 0.75;
constexpr double kRuinousTotal = 2;

double DivergenceOf(const Trace& expected, const Trace& actual) {
  LogitErrors errors;
  CheckLogits(expected, actual, std::array<std::string, 1>{"logits"}, errors);
  return errors.kl_divergence;
}

}  // namespace

RuinSearch::RuinSearch(const Model& exact, const Model& changed, const WeightChange& change,
                       const Trial& trial)
    : exact_(exact), changed_(changed), matrices_(change.matrices), trial_(trial) {
  if (!MapsTokensToLogits(*exact.graph)) return;
  const std::vector<ChangedMatrix> head = MatricesByLayer::Of(exact, matrices_).head;
  if (head.size() != 1) return;
  head_ = head[0];
  observers_.push_back({{head_->x}, [this](const Trace& seen) {
                          head_input_ = seen;
                          return OkStatus();
                        }});
}

StatusOr<std::optional<Ruin>> RuinSearch::Finish(const Trace& expected,
                                                 double kl_divergence) const {
  if (!(kl_divergence >= kRuinousLoss) || !MapsTokensToLogits(*exact_.graph)) return std::nullopt;
  if (head_) {
    ABSL_ASSIGN_OR_RETURN(const double loss, LossOfHead(expected));
    if (loss >= kRuinousLoss) return Blame(*head_, loss);
  }
  if (kl_divergence < kRuinousTotal) return std::nullopt;
  ABSL_ASSIGN_OR_RETURN(const std::optional<Ruin> culprit, Bisect(expected));
  return culprit.value_or(Ruin{.kl_divergence = kl_divergence});
}

StatusOr<double> RuinSearch::LossOfHead(const Trace& expected) const {
  const ValueMap values = ValuesByName(*changed_.graph);
  const Model head = Extract(changed_, {{values.at(head_->x)}}, {{values.at("logits")}});
  ABSL_ASSIGN_OR_RETURN(const Trace actual,
                        RunSteps(head, {head_input_}, trial_.options.ForRun("judging the head")));
  return DivergenceOf(expected, actual);
}

// Follows a half of the suspects whose change is ruinous by itself, for as long as there is one.
StatusOr<std::optional<Ruin>> RuinSearch::Bisect(const Trace& expected) const {
  for (std::span<const ChangedMatrix> suspects = matrices_; suspects.size() > 1;) {
    const size_t count = suspects.size();
    for (const auto half : {suspects.first(count / 2), suspects.subspan(count / 2)}) {
      ABSL_ASSIGN_OR_RETURN(const Trace actual,
                            trial_.Run(Graft(exact_, changed_, half), "tracing the loss"));
      const double loss = DivergenceOf(expected, actual);
      if (loss < kRuinousLoss) continue;
      if (half.size() == 1) return Blame(half[0], loss);
      suspects = half;
      break;
    }
    if (suspects.size() == count) break;
  }
  return std::nullopt;
}

Ruin RuinSearch::Blame(const ChangedMatrix& matrix, double kl_divergence) const {
  const auto product = ProductBehind(ValuesByName(*exact_.graph).at(matrix.y));
  const auto source = product ? MatrixOf(*product->matmul) : std::nullopt;
  return {source ? source->name : matrix.y, product ? product->matmul->name : matrix.place.node,
          kl_divergence};
}

std::string Advice(const Ruin& ruin, const Manifest& manifest) {
  const std::string cause = ruin.matrix.empty()
                                ? "the weights"
                                : StrCat("the matrix '", ruin.matrix, "' of ", ruin.node, " alone");
  const char* remedy = "store the weights in more bits";
  if (IsQuantized(manifest)) {
    remedy = manifest.options.calibration
                 ? "spare matrices with --keep-int8"
                 : "compile with --calibrate, or spare matrices with --keep-int8";
  }
  return absl::StrFormat(
      "rounding %s costs a KL divergence of %.2g on these tokens, which ruins a model; %s. "
      "npuc eval measures each layer's loss on a real text",
      cause, ruin.kl_divergence, remedy);
}

}  // namespace npuc
