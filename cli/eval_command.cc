#include <absl/strings/str_format.h>

#include <ranges>

#include "api/evaluate.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

constexpr size_t kMostLayersShown = 5;

auto EvaluateWithProgress(const EvalArguments& arguments) {
  ProgressBar bar("evaluating", ProgressBar::Unit::kSteps);
  EvaluateOptions options = arguments.options;
  options.progress = [&](std::string_view phase, uint64_t done, uint64_t total) {
    bar.SetLabel(phase);
    bar.Update(done, total);
  };
  return Evaluate(options);
}

Page PageOf(const TextEvaluation& evaluation) {
  Page page;
  page.AddHeading(
      StrCat(Plural(evaluation.tokens, "token"), ", in windows of ", evaluation.window));
  page.Add(absl::StrFormat("KL divergence    %.4g nats", evaluation.kl_divergence));
  page.Add(absl::StrFormat("top-1 agreement  %.1f%%", 100 * evaluation.top1_agreement));
  page.Add(absl::StrFormat("perplexity       %.2f; the source's is %.2f", evaluation.perplexity,
                           evaluation.source_perplexity));
  if (!evaluation.layers.empty()) {
    page.AddHeading(StrCat("The largest KL divergences of one part's weights alone, on ",
                           Plural(evaluation.layer_tokens, "token")));
  }
  for (const PartLoss& loss : evaluation.layers | std::views::take(kMostLayersShown))
    page.Add(absl::StrFormat("%-16s %.2g", loss.part, loss.kl_divergence));

  return page;
}

Page PageOf(const EncoderEvaluation& evaluation) {
  Page page;
  page.AddHeading(Plural(evaluation.texts, "text"));
  if (evaluation.least_cosine) {
    page.Add(absl::StrFormat("cosine              %.5f at least, %.5f on average",
                             *evaluation.least_cosine, *evaluation.mean_cosine));
    page.Add(absl::StrFormat("changed neighbours  %.0f of %d", *evaluation.changed_neighbours,
                             evaluation.texts));
  } else {
    page.Add(absl::StrFormat("score error    %.3g at most", *evaluation.largest_score_error));
    page.Add(absl::StrFormat("swapped pairs  %.2f%%", 100 * *evaluation.swapped_pairs));
  }
  return page;
}

Status Show(const auto& evaluation, bool as_json) {
  Page page = PageOf(evaluation);
  if (evaluation.expectations || !evaluation.notes.empty()) page.Break();
  for (const std::string& note : evaluation.notes) page.Add("note: " + note);
  if (const std::optional<CheckResult>& check = evaluation.expectations) {
    if (check->failures.empty()) page.Add("ok     " + check->summary, Page::Style::kGood);
    for (const Failure& failure : check->failures)
      page.Add("FAILED " + ToString(failure), Page::Style::kBad);
  }
  ABSL_RETURN_IF_ERROR(as_json ? PrintJson(ToJson(evaluation)) : PrintResult(page));
  if (!evaluation.expectations || evaluation.expectations->failures.empty()) return OkStatus();
  return CheckFailed("an expectation failed: ", ToString(evaluation.expectations->failures[0]));
}

}  // namespace

Status Run(const EvalArguments& arguments) {
  ReuseLargeBuffers();
  ABSL_ASSIGN_OR_RETURN(const auto evaluation, EvaluateWithProgress(arguments));
  return std::visit([&](const auto& each) { return Show(each, arguments.json); }, evaluation);
}

}  // namespace npuc::cli
