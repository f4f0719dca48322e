// The passes of the Core ML target. A case's options:
//
//   cache_length=4        as --max-seq-len; 4 by default
//   prefill_length=2      as --prefill-length; by default the form with no state
//   palettize=8           the bits of an index; by default 0, which keeps quantized blocks
//   palette_group=16      as --palette-group
#include "tests/testing/golden.h"

#include "passes/core/pass_manager.h"
#include "passes/lower/canonical_form.h"
#include "targets/coreml/neural_engine.h"
#include "targets/coreml/passes/passes.h"

namespace npuc::testing {
namespace {

// lower_to_mil brings the canonicalizing passes with it, so that a case shows who refuses a model.
StatusOr<PassOutcome> Run(const std::string& pass, GoldenSettings settings, Module& module) {
  const auto engine = std::make_shared<coreml::NeuralEngine>();
  engine->palette_bits = engine->head_bits =
      static_cast<int>(IntegerOf(settings.Option("palettize", "0")));
  engine->palette_group = IntegerOf(settings.Option("palette_group", "0"));
  settings.contract.max_seq_len = IntegerOf(settings.Option("cache_length", "4"));
  settings.contract.prefill_length = IntegerOf(settings.Option("prefill_length", "0"));
  settings.contract.pads_prompts = settings.contract.prefill_length > 0;
  settings.contract.takes_embeddings = true;
  if (pass != coreml::kLowerToMil) return RunRegistered(pass, settings, module, engine);

  std::vector<std::string> warnings;
  for (const std::string_view earlier : kCanonicalizingPasses) {
    ABSL_ASSIGN_OR_RETURN(const PassOutcome outcome,
                          RunRegistered(std::string(earlier), settings, module, engine));
    warnings.insert(warnings.end(), outcome.warnings.begin(), outcome.warnings.end());
  }
  ABSL_ASSIGN_OR_RETURN(PassOutcome outcome, RunRegistered(pass, settings, module, engine));
  outcome.warnings.insert(outcome.warnings.begin(), warnings.begin(), warnings.end());
  if (const std::optional<Tensor> table = coreml::EmbeddingTableOf(module))
    outcome.extras = {StrCat("embeddings: ", ToString(table->type()))};
  return outcome;
}

TEST_CASE("Core ML's passes give their golden graphs", "[golden]") {
  CheckGoldens("targets/coreml/golden", Run,
               {"cache_length", "prefill_length", "palettize", "palette_group"});
}

}  // namespace
}  // namespace npuc::testing
