#include "calibrate/sensitivity.h"

#include <algorithm>
#include <numeric>

#include "calibrate/forward/program.h"
#include "calibrate/text/own_text.h"
#include "exec/distributions.h"
#include "exec/logits.h"
#include "support/parallel.h"

namespace npuc {
namespace {

constexpr int64_t kPassageTokens = 128;
constexpr int64_t kMostPassages = 4;
// A large model gets fewer tokens, down to half a passage, to stay near so many multiplications.
constexpr double kBudget = 2e12;
constexpr double kThoroughBudget = 3 * kBudget;
// The variants that run side by side, and so read each weight once.
constexpr size_t kSideBySide = 16;

// Passages from all over the text, but not the opening that the quick calibration has seen.
StatusOr<std::vector<Ints>> ChoosePassages(const Source& source, const Graph& graph, int64_t tokens,
                                           int64_t context) {
  constexpr int64_t kWholeText = 8192;
  const int64_t length = std::min({tokens, kPassageTokens, context});
  ABSL_ASSIGN_OR_RETURN(const OpeningTokens text, OpeningTokensFor(source, graph, kWholeText));
  const int64_t count = std::clamp<int64_t>(tokens / length, 1, kMostPassages);
  std::vector<Ints> passages;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t room = std::max<int64_t>(std::ssize(text.tokens) - length, 0);
    const auto first = text.tokens.begin() + room * (2 * i + 1) / (2 * count + 1);
    passages.emplace_back(first, first + std::min<int64_t>(length, std::ssize(text.tokens)))[0] =
        text.tokens[0];
  }
  return passages;
}

class Trial {
 public:
  Trial(Program& program, std::span<const Variant> variants, int threads)
      : program_(program),
        variants_(variants),
        threads_(threads),
        order_(variants.size()),
        forks_(variants.size(), program.size()) {
    for (size_t step = program.size(); step-- > 0;) {
      if (head_ == 0 && program.weight_count(step) > 0) head_ = step;
      for (size_t i = 0; i < variants.size(); ++i) {
        if (WeightsOf(i, step)) forks_[i] = step;
      }
    }
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](size_t i) { return forks_[i]; });
  }

  // Adds each variant's divergence on the passage to `sums`.
  Status Run(Ints passage, std::span<double> sums, absl::FunctionRef<void(size_t)> progress) {
    ABSL_ASSIGN_OR_RETURN(Arrays trunk, program_.FirstFrame(std::move(passage)));
    Arrays whole = trunk;
    ABSL_RETURN_IF_ERROR(Advance({&whole, 1}, {}, 0, program_.size()));
    size_t step = 0;
    for (std::span<const size_t> rest = order_; !rest.empty();) {
      const std::span<const size_t> own = rest.first(std::min(kSideBySide, rest.size()));
      rest = rest.subspan(own.size());
      const size_t fork = std::min(forks_[own[0]], head_);
      ABSL_RETURN_IF_ERROR(Advance({&trunk, 1}, {}, std::exchange(step, fork), fork));
      std::vector<Arrays> frames(own.size(), trunk);
      ABSL_RETURN_IF_ERROR(Advance(frames, own, fork, head_));
      // The logits are too large to hold side by side.
      for (size_t i = 0; i < own.size(); ++i) {
        Arrays frame = std::move(frames[i]);
        ABSL_RETURN_IF_ERROR(Advance({&frame, 1}, own.subspan(i, 1), head_, program_.size()));
        ABSL_ASSIGN_OR_RETURN(const double loss,
                              MeanDivergence(whole[kLogitsName], frame[kLogitsName]));
        sums[own[i]] += loss;
      }
      progress(own.size());
    }
    return OkStatus();
  }

 private:
  std::optional<Tensor> WeightsOf(size_t variant, size_t step) const {
    const Node* node = program_.segment(step).banded;
    const auto found = node ? variants_[variant].find(node->name) : variants_[variant].end();
    return found == variants_[variant].end() ? std::nullopt : std::optional(found->second);
  }

  // `variants` has one for each frame, or is empty for the model's own weights.
  Status Advance(std::span<Arrays> frames, std::span<const size_t> variants, size_t step,
                 size_t end) {
    for (; step < end; ++step) {
      for (size_t first = 0, count = 0; first < frames.size(); first += count) {
        const auto weights = [&](size_t i) {
          return variants.empty() ? std::nullopt : WeightsOf(variants[i], step);
        };
        count = 1;
        while (first + count < frames.size() && !weights(first) && !weights(first + count)) ++count;
        ABSL_RETURN_IF_ERROR(program_.Run(step, frames.subspan(first, count), weights(first)));
      }
      for (Arrays& frame : frames) {
        std::erase_if(frame, [&](const auto& value) {
          return value.first != kLogitsName && !program_.IsReadFrom(step + 1, value.first);
        });
      }
    }
    return OkStatus();
  }

  StatusOr<double> MeanDivergence(const Array& expected, const Array& actual) const {
    std::vector<double> rows(RowsOf(expected).rows);
    ABSL_RETURN_IF_ERROR(ParallelFor(rows.size(), threads_, [&](size_t i) {
      const auto row = static_cast<int64_t>(i);
      rows[i] = CompareDistributions(RowsOf(expected)[row], RowsOf(actual)[row]).kl;
      return OkStatus();
    }));
    const double mean = std::reduce(rows.begin(), rows.end()) / static_cast<double>(rows.size());
    if (!std::isfinite(mean)) return BadInput("its logits hold NaN or infinity");
    return mean;
  }

  Program& program_;
  std::span<const Variant> variants_;
  int threads_;
  // The variants by their forks, and for each the first step that it changes.
  std::vector<size_t> order_;
  std::vector<size_t> forks_;
  // The last step with weights.
  size_t head_ = 0;
};

}  // namespace

StatusOr<std::vector<double>> MeasureVariants(const Source& source, const Model& model,
                                              std::span<const Variant> variants,
                                              const SensitivityOptions& options) {
  if (!MapsTokensToLogits(*model.graph)) return BadInput("it does not go from input_ids to logits");
  const int64_t context = std::min(options.context, source.rotary_rows);
  Program program(model, kPassageTokens, {}, options.threads);
  double cost = 1;
  for (size_t step = 0; step < program.size(); ++step)
    cost +=
        static_cast<double>(program.weight_count(step)) * static_cast<double>(variants.size()) / 2;
  const auto tokens = static_cast<int64_t>(
      std::clamp<double>((options.calibrator ? kThoroughBudget : kBudget) / cost,
                         kPassageTokens / 2.0, kPassageTokens * kMostPassages));
  ABSL_ASSIGN_OR_RETURN(
      const std::vector<Ints> passages,
      ChoosePassages(source, *model.graph, tokens / kPanelColumns * kPanelColumns, context));
  Trial trial(program, variants, options.threads);
  std::vector<double> losses(variants.size());
  uint64_t done = 0;
  for (const Ints& passage : passages) {
    ABSL_RETURN_IF_ERROR(trial.Run(passage, losses, [&](size_t count) {
      if (options.progress) options.progress(done += count, passages.size() * variants.size());
    }));
  }
  for (double& loss : losses) loss /= static_cast<double>(passages.size());
  return losses;
}

}  // namespace npuc
