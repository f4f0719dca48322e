#include "validate/eval/text_loss.h"

#include <algorithm>

#include "exec/distributions.h"
#include "exec/logits.h"
#include "support/parallel.h"
#include "validate/runs/graft.h"

namespace npuc {
namespace {

std::vector<float> RowOf(const Array& matrix, size_t row) {
  const size_t size = matrix.bytes.size() / matrix.dims[0];
  return Array{matrix.dtype, {}, matrix.bytes.substr(row * size, size)}.Floats();
}

struct PositionLoss {
  Divergence divergence;
  double surprise = 0;
  double source_surprise = 0;
};

}  // namespace

Status TextLoss::Add(std::span<const int64_t> tokens, const Array& expected, const Array& actual,
                     int threads) {
  if (actual.dims != expected.dims) {
    return BadInput("the bundle's logits are ", ToString(actual.dims), ", but the source's are ",
                    ToString(expected.dims), "; is it the bundle of another model?");
  }
  if (const int64_t token = std::ranges::max(tokens); token >= expected.dims[1])
    return BadInput("the model has no logit for the text's token ", token);

  std::vector<PositionLoss> positions(tokens.size());
  ABSL_RETURN_IF_ERROR(ParallelFor(tokens.size(), threads, [&](size_t i) {
    const std::vector<float> want = RowOf(expected, i);
    const std::vector<float> got = RowOf(actual, i);
    auto& [divergence, surprise, source_surprise] = positions[i];
    divergence = CompareDistributions(want, got);
    if (!std::isfinite(divergence.expected_total))
      return BadInput("the source's logits hold NaN or infinity on this text");
    if (!std::isfinite(divergence.kl))
      return CheckFailed("the bundle's logits hold NaN or infinity on this text");
    if (i + 1 < tokens.size()) {
      surprise = divergence.actual_total - got[tokens[i + 1]];
      source_surprise = divergence.expected_total - want[tokens[i + 1]];
    }
    return OkStatus();
  }));
  for (const PositionLoss& position : positions) {
    divergence_ += position.divergence.kl;
    agreements_ += position.divergence.agrees_on_top1 ? 1 : 0;
    surprise_ += position.surprise;
    source_surprise_ += position.source_surprise;
  }
  positions_ += std::ssize(tokens);
  predictions_ += std::ssize(tokens) - 1;
  return OkStatus();
}

StatusOr<std::vector<PartLoss>> LossesOfParts(const Model& exact, const Model& changed,
                                              const WeightChange& change, const Manifest& manifest,
                                              std::span<const int64_t> tokens,
                                              const CompareOptions& options) {
  const RunOptions run{.setup = {.threads = options.threads}};
  ABSL_ASSIGN_OR_RETURN(const Array expected, LogitsOf(exact, tokens, run));
  const auto [layers, head] = MatricesByLayer::Of(exact, change.matrices);
  const bool changes_embedding = manifest.options.changes.rounds_embedding;
  const size_t count = layers.size() + (head.empty() ? 0 : 1) + (changes_embedding ? 1 : 0);

  std::vector<PartLoss> losses;
  const auto measure = [&](PartLoss part, const Model& mixed) -> Status {
    options.Report("measuring each layer", losses.size(), count);
    ABSL_ASSIGN_OR_RETURN(const Array actual, LogitsOf(mixed, tokens, run));
    TextLoss loss;
    ABSL_RETURN_IF_ERROR(loss.Add(tokens, expected, actual, options.threads));
    part.kl_divergence = loss.kl_divergence();
    losses.push_back(std::move(part));
    return OkStatus();
  };
  if (changes_embedding)
    ABSL_RETURN_IF_ERROR(measure({"embedding"}, Graft(changed, exact, change.matrices)));
  for (const auto& [layer, matrices] : layers) {
    ABSL_RETURN_IF_ERROR(
        measure({StrCat("layer ", layer), layer}, Graft(exact, changed, matrices)));
  }
  if (!head.empty()) ABSL_RETURN_IF_ERROR(measure({"head"}, Graft(exact, changed, head)));
  std::ranges::stable_sort(losses, std::greater(), &PartLoss::kl_divergence);
  return losses;
}

}  // namespace npuc
