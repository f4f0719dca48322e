#include <absl/strings/str_format.h>

#include <algorithm>

#include "api/validate.h"
#include "cli/commands.h"
#include "cli/documents.h"
#include "cli/terminal.h"
#include "runtime/validate/summaries.h"
#include "support/staged_folder.h"

namespace npuc::cli {
namespace {

constexpr size_t kMostFailuresShown = 5;

StatusOr<Validation> ValidateWithProgress(const ValidateArguments& arguments) {
  ProgressBar bar("validating", ProgressBar::Unit::kSteps);
  return Validate(
      {.bundle = arguments.bundle,
       .against = arguments.against,
       .txn_libraries = {arguments.txn_libraries.begin(), arguments.txn_libraries.end()},
       .compare = {.tokens = arguments.tokens,
                   .prefill = arguments.prefill,
                   .decode = arguments.decode,
                   .seed = arguments.seed,
                   .max_error = arguments.max_error,
                   .threads = arguments.threads,
                   .progress = [&](uint64_t done, uint64_t total) { bar.Update(done, total); }},
       .expect = arguments.expect,
       .update = arguments.update,
       .record = arguments.record});
}

std::string Format(const Validation& validation) {
  std::string out;
  for (const CheckResult& check : validation.checks) {
    const std::vector<Failure>& failures = check.failures;
    absl::StrAppendFormat(&out, "%-6s %-10s %s\n", failures.empty() ? "ok" : "FAILED", check.name,
                          check.summary);
    for (size_t i = 0; i < std::min(failures.size(), kMostFailuresShown); ++i) {
      absl::StrAppend(&out, "       ", ToString(failures[i]), "\n");
    }
    if (failures.size() > kMostFailuresShown) {
      absl::StrAppend(&out, "       ", failures.size() - kMostFailuresShown,
                      " more; --json lists them\n");
    }
  }
  for (const std::string& note : validation.notes) absl::StrAppend(&out, "note: ", note, "\n");
  return out;
}

Status CheckDocuments(const ValidateArguments& arguments) {
  std::map<std::string, std::string_view> flag_of;
  for (const auto& [flag, path] : {std::pair{"--junit", arguments.junit},
                                   {"--markdown", arguments.markdown},
                                   {"--record", arguments.record}}) {
    if (path.empty()) continue;
    if (const auto [other, is_new] = flag_of.emplace(path, flag); !is_new)
      return BadInput(other->second, " and ", flag, " name the same file");
    NPUC_TRY(
        CheckDocumentPath(flag, path, {arguments.bundle, arguments.against, arguments.expect}));
  }
  return OkStatus();
}

std::string Verdict(const Validation& validation) {
  const bool has_operators =
      std::ranges::count(validation.checks, "operators", &CheckResult::name) > 0;
  return StrCat("the bundle computes what its ", validation.quantization ? "quantized " : "",
                "source does, on ",
                has_operators ? "the CPU operator library" : "stock ONNX Runtime", "\n");
}

}  // namespace

Status Run(const ValidateArguments& arguments) {
  NPUC_TRY(CheckDocuments(arguments));
  NPUC_ASSIGN(const Validation validation, ValidateWithProgress(arguments));
  const std::string title = TitleOf(arguments.bundle);
  if (!arguments.junit.empty()) NPUC_TRY(ReplaceFile(arguments.junit, ToJunit(validation, title)));
  if (!arguments.markdown.empty())
    NPUC_TRY(ReplaceFile(arguments.markdown, ToMarkdown(validation, title)));
  NPUC_TRY(PrintResult(arguments.json ? ToJson(validation) : Format(validation)));
  if (const Failure* failure = validation.first_failure()) {
    return CheckFailed("validation failed: ", ToString(*failure));
  }
  if (arguments.json) return OkStatus();
  return PrintResult(
      arguments.against.empty()
          ? "the bundle is well formed; --against INPUT also checks what it computes\n"
          : Verdict(validation));
}

}  // namespace npuc::cli
