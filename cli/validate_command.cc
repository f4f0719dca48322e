#include <absl/strings/str_format.h>

#include <algorithm>

#include "api/options.h"
#include "api/validate.h"
#include "cli/commands.h"
#include "cli/terminal.h"

namespace npuc::cli {
namespace {

constexpr size_t kMostFailuresShown = 5;

StatusOr<Validation> ValidateWithProgress(ValidateOptions options) {
  ProgressBar bar("validating", ProgressBar::Unit::kSteps);
  options.compare.progress = [&](std::string_view phase, uint64_t done, uint64_t total) {
    bar.SetLabel(phase);
    bar.Update(done, total);
  };
  return Validate(options);
}

// A block that stands alone in a bug report.
void AddDeviceRun(const DeviceRun& run, const Validation& validation, Page& page) {
  page.AddHeading("for a bug report:");
  page.AddField("runs on", run.where);
  for (const auto& [topic, text] : run.facts) page.AddField(topic, text);
  if (run.load_seconds && run.first_token_seconds) {
    std::string speed =
        absl::StrFormat("loaded in %.2f s; first token of a prompt of %d after %.1f ms",
                        *run.load_seconds, run.prompt_tokens, 1000 * *run.first_token_seconds);
    if (run.tokens_per_second)
      absl::StrAppendFormat(&speed, "; %.1f tokens/s", *run.tokens_per_second);
    page.AddField("speed", speed);
  }
  if (run.texts_per_second)
    page.AddField("speed", absl::StrFormat("loaded in %.2f s; %.1f texts/s",
                                           run.load_seconds.value_or(0), *run.texts_per_second));
  std::string errors;
  for (size_t step = 0; step < run.errors.size(); ++step)
    absl::StrAppendFormat(&errors, "%s %.2g",
                          step == 0   ? "prefill"
                          : step == 1 ? ", decode"
                                      : "",
                          run.errors[step]);
  if (!errors.empty()) page.AddField("errors", errors);
  const CheckResult& check = *std::ranges::find(validation.checks, "device", &CheckResult::name);
  if (!check.summary.empty())
    page.AddField(run.texts_per_second ? "results" : "logits", check.summary);
  const Failure* failure = validation.first_failure();
  page.AddField("verdict", failure ? "FAIL: " + ToString(*failure) : "PASS",
                failure ? Page::Style::kBad : Page::Style::kGood);
  page.Break();
}

Page PageOf(const Validation& validation) {
  Page page;
  for (const CheckResult& check : validation.checks) {
    const std::vector<Failure>& failures = check.failures;
    page.Add(absl::StrFormat("%-6s %-10s %s", failures.empty() ? "ok" : "FAILED", check.name,
                             check.summary),
             failures.empty() ? Page::Style::kGood : Page::Style::kBad);
    for (size_t i = 0; i < std::min(failures.size(), kMostFailuresShown); ++i)
      page.Add("       " + ToString(failures[i]));
    if (failures.size() > kMostFailuresShown)
      page.Add(StrCat("       ", failures.size() - kMostFailuresShown, " more; --json lists them"));
  }
  for (const std::string& note : validation.notes) page.Add("note: " + note);
  if (validation.device) AddDeviceRun(*validation.device, validation, page);
  return page;
}

std::string Verdict(const Validation& validation) {
  const bool has_operators =
      std::ranges::count(validation.checks, "operators", &CheckResult::name) > 0;
  const bool was_simulated =
      std::ranges::count(validation.checks, "simulator", &CheckResult::name) > 0;
  return StrCat("the bundle computes what its ",
                validation.quantization || validation.rounding ? "quantized " : "",
                "source does, on ",
                has_operators ? "the CPU operator library" : "stock ONNX Runtime",
                was_simulated ? " and on the vendor's simulator" : "",
                validation.device ? "; its runtime agrees, on " + validation.device->where : "");
}

}  // namespace

Status Run(const ValidateArguments& arguments) {
  ABSL_ASSIGN_OR_RETURN(const ValidateOptions options,
                        ValidateOptionsOf(arguments.bundle, arguments.values));
  ABSL_ASSIGN_OR_RETURN(const Validation validation, ValidateWithProgress(options));
  ABSL_RETURN_IF_ERROR(arguments.json ? PrintJson(ToJson(validation))
                                      : PrintResult(PageOf(validation)));
  if (const Failure* failure = validation.first_failure()) {
    return CheckFailed("validation failed: ", ToString(*failure));
  }
  if (arguments.json) return OkStatus();
  Page verdict;
  verdict.Add(options.against.empty()
                  ? StrCat("the bundle is well formed",
                           validation.device ? ", and its runtime agrees with the CPU" : "",
                           "; --against INPUT also checks what it computes")
                  : Verdict(validation));
  return PrintResult(verdict);
}

}  // namespace npuc::cli
