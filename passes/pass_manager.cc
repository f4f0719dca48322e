#include "passes/pass_manager.h"

namespace npuc {
namespace {

StatusOr<PassResult> RunStep(const Strategy::Step& step, Compilation& compilation,
                             std::span<PassHook* const> hooks) {
  PassContext context(compilation, step.settings, step.pass->name);
  std::vector<PassResult::Subpass> counts;
  const std::vector<Subpass>& subpasses = step.pass->subpasses;
  for (size_t index = 0; index < subpasses.size(); ++index) {
    const Subpass& subpass = subpasses[index];
    for (PassHook* hook : hooks) hook->BeforeSubpass(subpass, {index, subpasses.size()});
    const int before = context.count();
    NPUC_TRY(subpass.run(context));
    const int replaced = context.count() - before;
    if (!subpass.name.empty()) counts.push_back({subpass.name, replaced});
    for (PassHook* hook : hooks) hook->AfterSubpass(subpass, replaced);
  }
  context.graph().RemoveUnusedConstants();
  PassResult result = std::move(context).Finish();
  result.subpasses = std::move(counts);
  for (PassHook* hook : hooks) NPUC_TRY(hook->AfterPass(result, compilation.model));
  return result;
}

}  // namespace

StatusOr<std::vector<PassResult>> RunPasses(std::span<const Strategy::Step> steps,
                                            Compilation& compilation,
                                            std::span<PassHook* const> hooks) {
  std::vector<PassResult> results;
  for (size_t index = 0; index < steps.size(); ++index) {
    const Pass& pass = *steps[index].pass;
    for (PassHook* hook : hooks) hook->BeforePass(pass, {index, steps.size()});
    NPUC_ASSIGN(results.emplace_back(),
                Within(RunStep(steps[index], compilation, hooks), "pass ", pass.name));
  }
  return results;
}

}  // namespace npuc
