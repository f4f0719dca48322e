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

// In nats. docs/validation.md sets this limit beside the losses of trained models.
constexpr double kRuinousLoss = 0.75;
// Bisection takes whole runs, so it is for a total loss that no sound model has.
constexpr double kLossWorthBisecting = 2;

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
  return kl_divergence >= kLossWorthBisecting ? Bisect(expected, kl_divergence) : std::nullopt;
}

StatusOr<double> RuinSearch::LossOfHead(const Trace& expected) const {
  const ValueMap values = ValuesByName(*changed_.graph);
  const Model head = Extract(changed_, {{values.at(head_->x)}}, {{values.at("logits")}});
  ABSL_ASSIGN_OR_RETURN(const Trace actual,
                        RunSteps(head, {head_input_}, trial_.options.ForRun("judging the head")));
  return DivergenceOf(expected, actual);
}

// Follows a half of the suspects whose change is ruinous by itself, for as long as there is one.
StatusOr<std::optional<Ruin>> RuinSearch::Bisect(const Trace& expected,
                                                 double kl_divergence) const {
  std::span<const ChangedMatrix> suspects = matrices_;
  // With a single matrix, the loss may still be the embedding's.
  if (suspects.size() < 2) return std::nullopt;
  while (suspects.size() > 1) {
    const size_t count = suspects.size();
    for (const auto half : {suspects.first(count / 2), suspects.subspan(count / 2)}) {
      ABSL_ASSIGN_OR_RETURN(const Trace actual,
                            trial_.Run(Graft(exact_, changed_, half), "tracing the loss"));
      kl_divergence = DivergenceOf(expected, actual);
      if (kl_divergence < kRuinousLoss) continue;
      suspects = half;
      break;
    }
    if (suspects.size() == count) return std::nullopt;
  }
  return Blame(suspects[0], kl_divergence);
}

Ruin RuinSearch::Blame(const ChangedMatrix& matrix, double kl_divergence) const {
  const auto product = ProductBehind(ValuesByName(*exact_.graph).at(matrix.y));
  const auto source = product ? MatrixOf(*product->matmul) : std::nullopt;
  return {source ? source->name : matrix.y, product ? product->matmul->name : matrix.place.node,
          kl_divergence};
}

std::string Advice(const Ruin& ruin, const Manifest& manifest) {
  const char* remedy = !IsQuantized(manifest) ? "store the weights in more bits"
                       : manifest.options.calibration
                           ? "spare the matrix with --keep-float"
                           : "compile with --calibrate, or spare the matrix with --keep-float";
  return absl::StrFormat(
      "rounding the matrix '%s' of %s alone costs a KL divergence of %.2g, which ruins the model; "
      "%s. npuc eval measures the loss on a real text",
      ruin.matrix, ruin.node, ruin.kl_divergence, remedy);
}

}  // namespace npuc
