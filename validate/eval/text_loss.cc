#include "validate/eval/text_loss.h"

#include <algorithm>

#include "exec/distributions.h"
#include "support/parallel.h"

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

Status TextLoss::Add(std::span<const int64_t> tokens, const HiddenStates& expected,
                     std::span<const HiddenStates> actual, std::span<TextLoss> losses) {
  // Each round reads the heads' weights again, so it takes as many rows as this many logits allow.
  constexpr int64_t kMostLogits = int64_t{1} << 23;
  constexpr int64_t kFewestRows = 32;
  const std::optional<Model>& head = expected.decoder->head;
  const int64_t vocabulary =
      head ? head->graph->outputs()[0]->type.dim(-1).size() : expected.rows.dims[1];
  const int64_t at_once =
      vocabulary > 0 ? std::max(kMostLogits / vocabulary, kFewestRows) : kFewestRows;
  for (int64_t first = 0; first < std::ssize(tokens); first += at_once) {
    const auto logits_of = [&](const HiddenStates& each) {
      return each.decoder->Logits(each.rows, first, std::min(at_once, std::ssize(tokens) - first),
                                  each.options);
    };
    ABSL_ASSIGN_OR_RETURN(const Array want, Within(logits_of(expected), "cannot run the source"));
    for (size_t i = 0; i < actual.size(); ++i) {
      ABSL_ASSIGN_OR_RETURN(const Array got,
                            Within(logits_of(actual[i]), "the bundle does not run"));
      ABSL_RETURN_IF_ERROR(
          losses[i].AddRows(tokens.subspan(first), want, got, expected.options.setup.threads));
    }
  }
  return OkStatus();
}

Status TextLoss::AddRows(std::span<const int64_t> tokens, const Array& expected,
                         const Array& actual, int threads) {
  if (actual.dims != expected.dims) {
    return BadInput("the bundle's logits are ", ToString(actual.dims), ", but the source's are ",
                    ToString(expected.dims), "; is it the bundle of another model?");
  }
  if (const int64_t token = std::ranges::max(tokens); token >= expected.dims[1])
    return BadInput("the model has no logit for the text's token ", token);

  std::vector<PositionLoss> positions(expected.dims[0]);
  ABSL_RETURN_IF_ERROR(ParallelFor(positions.size(), threads, [&](size_t i) {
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
  positions_ += static_cast<double>(positions.size());
  predictions_ += static_cast<double>(std::min(positions.size(), tokens.size() - 1));
  return OkStatus();
}

}  // namespace npuc
