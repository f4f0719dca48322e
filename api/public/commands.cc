#include "api/compile.h"
#include "api/exit_code.h"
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

Status CompileInto(std::string& json, const CompileOptions& options) {
  if (options.runtime != "ryzenai" && options.runtime != "reference")
    return BadInput("unknown runtime '", options.runtime, "'");
  npuc::CompileOptions own{
      .input = options.input,
      .output = options.output,
      .build = {.target = options.target,
                .strategy = {.name = options.strategy, .attributes = options.attributes},
                .quantize = options.quantize,
                .runtime = options.runtime,
                .txn_libraries = {options.txn_libraries.begin(), options.txn_libraries.end()}},
      .dry_run = options.dry_run,
      .force = options.force};
  for (const Pass& pass : options.passes) own.build.strategy.own_passes.push_back(Adopted(pass));
  NPUC_ASSIGN(const CompileResult result, npuc::Compile(own));
  json = ToJson(result.report);
  return result.verdict;
}

Status ValidateInto(std::string& json, const ValidateOptions& options) {
  NPUC_ASSIGN(const Validation validation, npuc::Validate({.bundle = options.bundle,
                                                           .against = options.against,
                                                           .expect = options.expect}));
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
