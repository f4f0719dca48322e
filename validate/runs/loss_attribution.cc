#include "validate/runs/loss_attribution.h"

#include <absl/strings/str_format.h>

#include "exec/logits.h"
#include "ir/extract.h"
#include "passes/utils/matrices.h"
#include "validate/runs/check_logits.h"
#include "validate/runs/graft.h"
#include "validate/weights/stored_weights.h"

namespace npuc {
namespace {

// The KL divergences, in nats, from which the loss of one matrix and the loss of all are ruinous.
// docs/4-reference/validation.md sets them beside the losses of trained models.
constexpr double kSevereLoss = 0.75;
constexpr double kSevereTotal = 2;

double DivergenceOf(const Trace& expected, const Trace& actual) {
  LogitErrors errors;
  CheckLogits(expected, actual, std::array<std::string, 1>{"logits"}, errors);
  return errors.kl_divergence;
}

}  // namespace

LossAttribution::LossAttribution(const Model& exact, const Model& changed,
                                 const WeightChange& change, const Trial& trial)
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

StatusOr<std::optional<SevereLoss>> LossAttribution::Finish(const Trace& expected,
                                                            double kl_divergence) const {
  if (!(kl_divergence >= kSevereLoss) || !MapsTokensToLogits(*exact_.graph)) return std::nullopt;
  if (head_) {
    ABSL_ASSIGN_OR_RETURN(const double loss, LossOfHead(expected));
    if (loss >= kSevereLoss) return Blame(*head_, loss);
  }
  if (kl_divergence < kSevereTotal) return std::nullopt;
  ABSL_ASSIGN_OR_RETURN(const std::optional<SevereLoss> culprit, Bisect(expected));
  return culprit.value_or(SevereLoss{.kl_divergence = kl_divergence});
}

StatusOr<double> LossAttribution::LossOfHead(const Trace& expected) const {
  const ValueMap values = ValuesByName(*changed_.graph);
  const Model head = Extract(changed_, {{values.at(head_->x)}}, {{values.at("logits")}});
  ABSL_ASSIGN_OR_RETURN(const Trace actual,
                        RunSteps(head, {head_input_}, trial_.options.ForRun("judging the head")));
  return DivergenceOf(expected, actual);
}

// Follows a half of the suspects whose change is ruinous by itself, for as long as there is one.
StatusOr<std::optional<SevereLoss>> LossAttribution::Bisect(const Trace& expected) const {
  for (std::span<const ChangedMatrix> suspects = matrices_; suspects.size() > 1;) {
    const size_t count = suspects.size();
    for (const auto half : {suspects.first(count / 2), suspects.subspan(count / 2)}) {
      ABSL_ASSIGN_OR_RETURN(const Trace actual,
                            trial_.Run(Graft(exact_, changed_, half), "tracing the loss"));
      const double loss = DivergenceOf(expected, actual);
      if (loss < kSevereLoss) continue;
      if (half.size() == 1) return Blame(half[0], loss);
      suspects = half;
      break;
    }
    if (suspects.size() == count) break;
  }
  return std::nullopt;
}

SevereLoss LossAttribution::Blame(const ChangedMatrix& matrix, double kl_divergence) const {
  const auto product = ProductOf(ValuesByName(*exact_.graph).at(matrix.y));
  const auto source = product ? MatrixOf(*product->matmul) : std::nullopt;
  return {source ? source->name : matrix.y, product ? product->matmul->name : matrix.place.node,
          kl_divergence};
}

std::string Advice(const SevereLoss& loss, const Manifest& manifest) {
  const std::string cause = loss.matrix.empty()
                                ? "the weights"
                                : StrCat("the matrix '", loss.matrix, "' of ", loss.node, " alone");
  const char* remedy = "store the weights in more bits";
  if (manifest.options.changes.is_quantized()) {
    remedy =
        !manifest.options.rounds_to_nearest()
            ? "give matrices 8 bits with --head int8 or --keep-int8"
            : "compile with --calibrate, or give matrices 8 bits with --head int8 or --keep-int8";
  }
  return absl::StrFormat(
      "rounding %s costs a KL divergence of %.2g on these tokens, which ruins a model; %s. "
      "npuc eval measures each layer's loss on a real text",
      cause, loss.kl_divergence, remedy);
}

}  // namespace npuc
