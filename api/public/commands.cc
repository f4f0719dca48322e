#include "api/compile.h"
#include "api/encode.h"
#include "api/exit_code.h"
#include "api/options.h"
#include "api/public/handles.h"
#include "api/validate.h"
#include "ir/infer_types.h"
#include "ir/verifier.h"

namespace npuc::api {
namespace {

npuc::Pass Adopted(const Pass& pass) {
  const auto run = [&pass](PassContext& context) {
    Graph graph = Handles::Of(context);
    try {
      pass.run(graph);
    } catch (const std::exception& error) {
      return BadInput(error.what());
    }
    if (const Status verified = Verify(context.model()); !verified.ok())
      return BadInput("it left a broken graph: ", verified.message());
    return InferTypes(context.model());
  };
  return {pass.name, "", {{"", run}}, Stage::kOwn};
}

// Leaves out the flags whose text is empty.
OptionValues ValuesOf(std::initializer_list<std::pair<std::string_view, std::string>> fields) {
  OptionValues values;
  for (const auto& [flag, text] : fields) {
    if (!text.empty()) values.Add(flag, text);
  }
  return values;
}

Status CompileInto(std::string& json, const CompileOptions& options) {
  OptionValues values = ValuesOf({{"--output", options.output},
                                  {"--target", options.target},
                                  {"--strategy", options.strategy},
                                  {"--runtime", options.runtime},
                                  {"--quantize", options.quantize ? "" : "none"},
                                  {"--force", options.force ? "true" : ""},
                                  {"--dry-run", options.dry_run ? "true" : ""}});
  for (const auto& [key, value] : options.attributes)
    values.Add("--attributes", StrCat(key, "=", value));
  for (const std::string& path : options.txn_libraries) values.Add("--txn-library", path);
  ABSL_RETURN_IF_ERROR(AddFlags(options.flags, Option::kCompile, values));
  ABSL_ASSIGN_OR_RETURN(npuc::CompileOptions own, CompileOptionsOf(options.input, values));
  for (const Pass& pass : options.passes) own.build.strategy.own_passes.push_back(Adopted(pass));
  ABSL_ASSIGN_OR_RETURN(const CompileResult result, npuc::Compile(own));
  json = ToJson(result.report);
  return result.verdict;
}

Status ValidateInto(std::string& json, const ValidateOptions& options) {
  OptionValues values = ValuesOf({{"--against", options.against}, {"--expect", options.expect}});
  ABSL_RETURN_IF_ERROR(AddFlags(options.flags, Option::kValidate, values));
  ABSL_ASSIGN_OR_RETURN(const npuc::ValidateOptions own, ValidateOptionsOf(options.bundle, values));
  ABSL_ASSIGN_OR_RETURN(const Validation validation, npuc::Validate(own));
  json = ToJson(validation);
  return validation.first_failure() ? CheckFailed(ToString(*validation.first_failure()))
                                    : OkStatus();
}

template <typename Options>
Result Run(Status (*command)(std::string&, const Options&), const Options& options) {
  std::string json;
  const Status status = Guarded([&] { return command(json, options); });
  return {ExitCodeOf(status), std::string(status.message()), std::move(json)};
}

EncodeResult Encode(const EncodeOptions& options, std::optional<std::string> query,
                    const std::vector<std::string>& texts) {
  npuc::EncodeOptions own{PathFromText(options.bundle), std::move(query), options.prompt,
                          std::max(options.threads, 0)};
  EncodeResult result;
  const auto take = [&](std::span<const float> row) {
    if (own.query) {
      result.scores.push_back(row[0]);
    } else {
      result.embeddings.emplace_back(row.begin(), row.end());
    }
    return OkStatus();
  };
  const Status status = Guarded([&]() -> Status {
    if (!options.device.empty()) own.device = RunsOnNamed(options.device);
    if (own.device > RunsOn::kCpu) return BadInput("the device must be npu, simulator or cpu");
    ABSL_ASSIGN_OR_RETURN(Encoded encoded, EncodeTexts(own, texts, take));
    result.cut = std::move(encoded.cut);
    return OkStatus();
  });
  if (status.ok()) return result;
  return {{ExitCodeOf(status), std::string(status.message()), ""}};
}

}  // namespace

EncodeResult Embed(const EncodeOptions& options, const std::vector<std::string>& texts) {
  return Encode(options, std::nullopt, texts);
}
EncodeResult Rank(const EncodeOptions& options, const std::string& query,
                  const std::vector<std::string>& texts) {
  return Encode(options, query, texts);
}

Result Compile(const CompileOptions& options) { return Run(CompileInto, options); }
Result Validate(const ValidateOptions& options) { return Run(ValidateInto, options); }

}  // namespace npuc::api
