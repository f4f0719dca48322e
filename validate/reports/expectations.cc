#include "validate/reports/expectations.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "support/json.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc {
namespace {

constexpr int kFormatVersion = 1;

constexpr char kBundleBytesKey[] = "max_bundle_bytes";

using Subject = Expectations::Subject;

struct Measured {
  const Report& report;
  uint64_t bundle_bytes;
  const Validation* validation = nullptr;
  const TextEvaluation* evaluation = nullptr;
  const EncoderEvaluation* of_encoder = nullptr;
};

// The models that have a figure, as bits.
enum ModelKind : uint8_t { kChatModels = 1, kEmbedders = 2, kRerankers = 4, kAllModels = 7 };

struct Bound {
  std::string_view key;
  // Returns nullopt if the build or the validation lacks the figure.
  std::optional<double> (*measure)(const Measured&);
  Subject subject = Subject::kReport;
  ModelKind kinds = kAllModels;

  bool AppliesTo(const Report& report) const {
    return (kinds & (!report.encoder         ? kChatModels
                     : report.encoder->ranks ? kRerankers
                                             : kEmbedders)) != 0;
  }

  bool is_least() const { return key.starts_with("min_"); }
  bool is_error() const { return subject != Subject::kReport; }
};

template <auto Member>
std::optional<double> MemoryOf(const Measured& m) {
  return static_cast<double>(m.report.memory.*Member);
}

template <auto Errors, auto Member>
std::optional<double> ErrorOf(const Measured& m) {
  const std::optional<LogitErrors> errors = m.validation ? m.validation->*Errors : std::nullopt;
  return errors ? std::optional((*errors).*Member) : std::nullopt;
}

template <auto Member>
std::optional<double> OnText(const Measured& m) {
  return m.evaluation ? std::optional(m.evaluation->*Member) : std::nullopt;
}

template <auto Member>
std::optional<double> OnTexts(const Measured& m) {
  return m.of_encoder ? m.of_encoder->*Member : std::nullopt;
}

std::optional<double> ResultError(const Measured& m) {
  if (m.validation && m.validation->results) return m.validation->results->relative_l2;
  return ErrorOf<&Validation::logits, &LogitErrors::relative_l2>(m);
}

constexpr Bound kBounds[] = {
    {"min_offload_percent",
     [](const Measured& m) -> std::optional<double> {
       return m.report.offload.matmul_weight_percent;
     }},
    {"min_offloaded_layers",
     [](const Measured& m) -> std::optional<double> { return m.report.offload.layers; }},
    {"min_attention_layers",
     [](const Measured& m) -> std::optional<double> { return m.report.offload.attention_layers; }},
    {"max_crossings",
     [](const Measured& m) -> std::optional<double> { return m.report.offload.crossings; }},
    {"max_partitions",
     [](const Measured& m) -> std::optional<double> {
       return m.report.npu_partitions + m.report.cpu_partitions;
     }},
    {"max_missing_kernels",
     [](const Measured& m) -> std::optional<double> { return m.report.total_coverage().missing; }},
    {"max_npu_weight_bytes", MemoryOf<&Memory::npu_weight_bytes>},
    {"max_gpu_weight_bytes", MemoryOf<&Memory::gpu_weight_bytes>},
    {"max_cpu_weight_bytes", MemoryOf<&Memory::cpu_weight_bytes>},
    {"max_kv_cache_bytes", MemoryOf<&Memory::kv_cache_bytes>, Subject::kReport, kChatModels},
    {kBundleBytesKey,
     [](const Measured& m) -> std::optional<double> {
       return static_cast<double>(m.bundle_bytes);
     }},
    {"max_relative_l2", ResultError, Subject::kValidation},
    {"max_kl_divergence", ErrorOf<&Validation::logits, &LogitErrors::kl_divergence>,
     Subject::kValidation, kChatModels},
    {"max_quantization_kl_divergence",
     ErrorOf<&Validation::quantization, &LogitErrors::kl_divergence>, Subject::kValidation,
     kChatModels},
    {"max_eval_kl_divergence", OnText<&TextEvaluation::kl_divergence>, Subject::kText, kChatModels},
    {"min_eval_top1_agreement", OnText<&TextEvaluation::top1_agreement>, Subject::kText,
     kChatModels},
    {"max_eval_perplexity", OnText<&TextEvaluation::perplexity>, Subject::kText, kChatModels},
    {"min_eval_cosine", OnTexts<&EncoderEvaluation::least_cosine>, Subject::kText, kEmbedders},
    {"max_eval_changed_neighbours", OnTexts<&EncoderEvaluation::changed_neighbours>, Subject::kText,
     kEmbedders},
    {"max_eval_score_error", OnTexts<&EncoderEvaluation::largest_score_error>, Subject::kText,
     kRerankers},
    {"max_eval_swapped_pairs", OnTexts<&EncoderEvaluation::swapped_pairs>, Subject::kText,
     kRerankers},
};

// Another processor sums in another order, which moves an error a little.
double WithRoom(double error) {
  return std::stod(absl::StrFormat("%.2g", std::max(2 * error, 1e-6)));
}

// Gives the failure the first near miss of the pass that it names, or else of any pass.
void Explain(Failure& failure, const Report& report) {
  const auto has_miss = [](const PassResult& pass) { return !pass.missed.empty(); };
  auto pass = std::ranges::find(report.passes, failure.pass, &PassResult::name);
  if (pass == report.passes.end() || !has_miss(*pass))
    pass = std::ranges::find_if(report.passes, has_miss);
  if (pass == report.passes.end()) return;
  const PassResult::Missed& missed = pass->missed[0];
  if (!missed.layers.empty()) failure.layer = missed.layers[0];
  failure.pass = pass->name;
  absl::StrAppend(&failure.message, "; ", pass->name, " missed ", missed.nodes[0],
                  failure.layer ? StrCat(" in layer ", *failure.layer) : "", ": ", missed.reason);
}

Status ReadPasses(const Json& counts, Expectations& expectations) {
  if (!counts.is_object()) return BadInput("passes must be an object with a count for each pass");
  for (const auto& [name, count] : counts.items()) {
    if (!count.is_number_unsigned() || count > INT32_MAX)
      return BadInput("passes.", name, " must be a count, not ", count.dump());
    expectations.passes.emplace_back(name, count.get<int>());
  }
  return OkStatus();
}

StatusOr<Expectations> Parse(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const Json json, ParseJsonObject(text));
  if (const Json version = json.value("format_version", Json(kFormatVersion));
      version != kFormatVersion) {
    return BadInput("it has format version ", version.dump(), ", but this npuc knows only ",
                    kFormatVersion);
  }
  std::vector<std::string> known = {"$schema", "format_version", "passes"};
  for (const Bound& bound : kBounds) known.emplace_back(bound.key);
  Expectations expectations;
  for (const auto& [key, value] : json.items()) {
    if (std::ranges::count(known, key) == 0)
      return BadInput("unknown key '", key, "'", DidYouMean(key, known));
    if (key == "passes") ABSL_RETURN_IF_ERROR(ReadPasses(value, expectations));
    if (std::ranges::count(kBounds, key, &Bound::key) == 0) continue;
    if (value.is_number() && !std::isfinite(value.get<double>()))
      return BadInput(key, " must be a finite number, not ", value.get<double>());
    if (!value.is_number() || value < 0)
      return BadInput(key, " must be a number that is not negative, not ", value.dump());
    expectations.bounds[key] = value.get<double>();
  }
  return expectations;
}

CheckResult CheckAgainst(const Expectations& expectations, const Measured& measured) {
  const auto& [passes, bounds] = expectations;
  const Report& report = measured.report;
  CheckResult result{
      "expect", StrCat(Plural(passes.size(), "pass count"), ", ", Plural(bounds.size(), "bound"))};
  std::vector<std::string> ran;
  std::map<std::string, int> counts;
  for (const PassResult& pass : report.passes) {
    ran.push_back(pass.name);
    counts[pass.name] += pass.replaced;
  }
  const std::map<std::string, int> expected(passes.begin(), passes.end());
  // Passes are compared in running order, since the first difference causes the later differences.
  for (const std::string& name : ran) {
    const auto wanted = expected.find(name);
    if (wanted == expected.end() || wanted->second == counts.at(name)) continue;
    Explain(result.failures.emplace_back(
                Failure{.message = StrCat(name, ": expected ", Plural(wanted->second, "rewrite"),
                                          ", but it made ", counts.at(name)),
                        .pass = name}),
            report);
  }
  for (const auto& [name, count] : expected) {
    if (!counts.contains(name))
      result.failures.push_back(
          {StrCat("no pass '", name, "' ran in this build", DidYouMean(name, ran))});
  }
  for (const Bound& bound : kBounds) {
    const auto limit = bounds.find(std::string(bound.key));
    if (limit != bounds.end() && !bound.AppliesTo(report)) {
      result.failures.push_back(
          {StrCat(bound.key, ": ", report.encoder ? report.encoder->kind() : "a chat model",
                  " has no such figure")});
      continue;
    }
    const std::optional<double> value = bound.measure(measured);
    if (limit == bounds.end() || !value ||
        (bound.is_least() ? *value >= limit->second : *value <= limit->second))
      continue;
    result.failures.push_back({absl::StrFormat("%s: expected at %s %.12g, but it is %.*g",
                                               bound.key, bound.is_least() ? "least" : "most",
                                               limit->second, bound.is_error() ? 6 : 12, *value)});
    if (!bound.is_error() && bound.key != kBundleBytesKey) Explain(result.failures.back(), report);
  }
  return result;
}

}  // namespace

StatusOr<Expectations> Expectations::Load(const fs::path& file) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kMiB));
  return Within(Parse(text), PathText(file));
}

Expectations Expectations::MetBy(const Report& report, uint64_t bundle_bytes,
                                 const Validation& validation) {
  Expectations expectations;
  for (const PassResult& pass : report.passes) {
    if (pass.replaced > 0) expectations.passes.emplace_back(pass.name, pass.replaced);
  }
  for (const Bound& bound : kBounds) {
    if (const auto value = bound.measure({report, bundle_bytes, &validation});
        value && bound.AppliesTo(report)) {
      expectations.bounds[std::string(bound.key)] =
          bound.is_error() ? WithRoom(*value) : std::floor(*value * 100) / 100;
    }
  }
  // The report and the manifest hold figures whose digits vary.
  expectations.bounds[kBundleBytesKey] = std::ceil(1.01 * static_cast<double>(bundle_bytes));
  return expectations;
}

std::optional<std::string_view> Expectations::FindBoundOn(Subject subject) const {
  for (const Bound& bound : kBounds) {
    if (bound.subject == subject && bounds.contains(std::string(bound.key))) return bound.key;
  }
  return std::nullopt;
}

CheckResult Expectations::Check(const Report& report, uint64_t bundle_bytes,
                                const Validation& validation) const {
  return CheckAgainst(*this, {report, bundle_bytes, &validation});
}

CheckResult Expectations::Check(const Report& report, uint64_t bundle_bytes,
                                const TextEvaluation& evaluation) const {
  return CheckAgainst(*this,
                      {.report = report, .bundle_bytes = bundle_bytes, .evaluation = &evaluation});
}

CheckResult Expectations::Check(const Report& report, uint64_t bundle_bytes,
                                const EncoderEvaluation& evaluation) const {
  return CheckAgainst(*this,
                      {.report = report, .bundle_bytes = bundle_bytes, .of_encoder = &evaluation});
}

std::string Expectations::ToJson() const {
  Json json = {{"format_version", kFormatVersion}, {"passes", Json::object()}};
  for (const auto& [name, count] : passes)
    json["passes"][name] = json["passes"].value(name, 0) + count;
  for (const Bound& bound : kBounds) {
    const auto limit = bounds.find(std::string(bound.key));
    if (limit == bounds.end()) continue;
    json[bound.key] = limit->second == std::trunc(limit->second) ? Json(std::llround(limit->second))
                                                                 : Json(limit->second);
  }
  return DumpJson(json);
}

}  // namespace npuc
