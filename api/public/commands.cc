#include "api/compile.h"
#include "api/exit_code.h"
#include "api/public/handles.h"
#include "api/validate.h"
#include "ir/infer_types.h"
#include "ir/verifier.h"
#include "support/paths.h"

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

Status CompileInto(std::string& json, const CompileOptions& options) {
  npuc::CompileOptions own{
      .input = PathFromText(options.input),
      .output = PathFromText(options.output),
      .build = {.target = options.target,
                .strategy = {.name = options.strategy,
                             .attributes = {options.attributes.begin(), options.attributes.end()}},
                .quantize = options.quantize},
      .dry_run = options.dry_run,
      .force = options.force};
  // The installed header has a field for each of these flags.
  if (options.runtime != CompileOptions().runtime)
    own.build.values.Add("--runtime", options.runtime);
  for (const std::string& path : options.txn_libraries) own.build.values.Add("--txn-library", path);
  for (const Pass& pass : options.passes) own.build.strategy.own_passes.push_back(Adopted(pass));
  ABSL_ASSIGN_OR_RETURN(const CompileResult result, npuc::Compile(own));
  json = ToJson(result.report);
  return result.verdict;
}

Status ValidateInto(std::string& json, const ValidateOptions& options) {
  ABSL_ASSIGN_OR_RETURN(const Validation validation,
                        npuc::Validate({.bundle = PathFromText(options.bundle),
                                        .against = PathFromText(options.against),
                                        .expect = PathFromText(options.expect)}));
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

}  // namespace

Result Compile(const CompileOptions& options) { return Run(CompileInto, options); }
Result Validate(const ValidateOptions& options) { return Run(ValidateInto, options); }

}  // namespace npuc::api
