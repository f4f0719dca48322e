#include "targets/ryzenai/checks/compare.h"

#include <absl/strings/str_format.h>

#include "exec/accuracy.h"
#include "ir/extract.h"
#include "ir/ops.h"
#include "passes/utils/experts.h"
#include "targets/ryzenai/checks/genai_config.h"
#include "targets/ryzenai/checks/operators.h"
#include "targets/ryzenai/checks/rounding.h"
#include "targets/ryzenai/checks/stored_weights.h"
#include "validate/decoder_graph.h"
#include "validate/runs/check_logits.h"
#include "validate/sensitivity.h"
#include "validate/weights/check_quantized.h"

namespace npuc::ryzenai {
namespace {

// `model` is the bundle's, or a variant of it.
StatusOr<Trace> RunOnLibrary(const Model& model, const Bundle& bundle, const Trial& trial) {
  RunOptions options = trial.options.ForBundle();
  options.setup = bundle.SetupForCpu(trial.options.threads);
  ABSL_ASSIGN_OR_RETURN(const Steps steps, StepsOf(*model.graph, trial.prompt));
  return RunSteps(model, steps, options);
}

StatusOr<Trace> RunAsWritten(const Bundle& bundle, const Trial& trial) {
  const fs::path file = bundle.folder / bundle.manifest.options.model_file();
  const SessionSetup setup = bundle.SetupForCpu(trial.options.threads);
  if (trial.options.whole && !RoundsActivations(*bundle.model.graph)) {
    ABSL_ASSIGN_OR_RETURN(const Steps steps, StepsOf(*bundle.model.graph, trial.prompt));
    ABSL_ASSIGN_OR_RETURN(const Session session, Session::Open(file, setup));
    return RunSteps(session, steps);
  }
  ABSL_RETURN_IF_ERROR(Session::CheckOpens(file, setup));
  return RunOnLibrary(CopyWithExactActivations(bundle.model), bundle, trial);
}

// Fails the check if the manifest names a tensor that the decoder graph does not have.
Status CheckSourceTensors(const Graph& decoder, const Manifest& manifest) {
  const ValueMap values = ValuesByName(decoder);
  for (const Manifest::FusedNode& node : manifest.nodes) {
    for (const auto* names : {&node.source_inputs, &node.source_outputs}) {
      for (const std::string& name : *names) {
        if (values.contains(name)) continue;
        return CheckFailed("the bundle was not made from this source, which has no tensor '", name,
                           "'");
      }
    }
  }
  return OkStatus();
}

// The decoder graph once more, with its scales and every fused operator's operands rounded to bf16.
// How far that moves the results is the model's own doing.
StatusOr<Trace> RunRounded(const Model& decoder, const Manifest& manifest, const Trial& trial) {
  std::set<std::string> operands;
  for (const Manifest::FusedNode& node : manifest.nodes) {
    operands.insert(node.source_inputs.begin(), node.source_inputs.end());
    operands.insert(node.source_outputs.begin(), node.source_outputs.end());
  }
  const Model model = Clone(decoder);
  FitRotaryTables(*model.graph, std::ssize(trial.prompt.tokens));
  RoundConstants(*model.graph, DType::kBfloat16);
  for (const Node* node : model.graph->nodes()) {
    for (Value* value : node->outputs()) {
      if (value && value->type.dtype == DType::kFloat32 && operands.contains(value->name())) {
        RoundThrough(DType::kBfloat16, *value);
      }
    }
  }
  return trial.Run(model, "running the source in bf16");
}

// A copy in which each token goes to every expert, by the router's weights. Unlike the choice of
// the best experts, that changes only a little when the router's logits do.
Model WithDenseRouting(Model model) {
  for (Node* node : model.graph->nodes()) {
    if (node->attributes.Has("num_experts")) {
      node->attributes.Set("k", node->attributes.Int("num_experts"));
    } else if (node->op_type.ends_with("MoE")) {
      node->attributes.Set("k", node->input(op::QMoE::kWeights)->type.dim(0).size());
    }
  }
  return model;
}

class OperatorComparison final : public Comparison {
 public:
  explicit OperatorComparison(const Bundle& bundle) : bundle_(bundle) {}

  StatusOr<Prompt> PromptFor(const Source& source, const Manifest& manifest,
                             const CompareOptions& options, Validation& validation) const override {
    ABSL_ASSIGN_OR_RETURN(Prompt prompt,
                          MakePrompt(options, source, manifest.options.rotary_rows, validation));
    prompt.chunk = PrefillChunkOf(bundle_);
    return prompt;
  }

  StatusOr<std::optional<Restored>> Restore(const Model& exact, const CompareOptions& options,
                                            Validation& validation) override {
    return RestoreWeights(bundle_.model, ReadStoredWeights(bundle_, *exact.graph), exact,
                          bundle_.manifest, options, validation);
  }

  Runner ReferenceRunner(const Trial& trial) override {
    return [this, &trial](const Model& decoder, const RunOptions& options) {
      if (const Status found = CheckSourceTensors(*decoder.graph, bundle_.manifest); !found.ok()) {
        operators_ = found;
        return Run(decoder, trial.prompt, options);
      }
      return CheckOperators(bundle_, decoder, trial.prompt, options, operators_.emplace());
    };
  }

  StatusOr<std::optional<BundleRun>> RunBundle(Reference& /*reference*/, const Trial& trial,
                                               Validation& validation) override {
    if (!operators_.ok()) {
      ABSL_RETURN_IF_ERROR(validation.RecordUnfinished("source", operators_.status()));
      return std::nullopt;
    }
    validation.checks.push_back(*std::move(operators_));
    ABSL_ASSIGN_OR_RETURN(Trace actual, RunAsWritten(bundle_, trial));
    const double tolerance =
        trial.options.max_error.value_or(DefaultLogitTolerance(bundle_.manifest.nodes.size()));
    return BundleRun{std::move(actual),
                     ResultNames(*trial.source.graph),
                     {.is_median = HasExperts(*trial.source.graph), .tolerance = tolerance}};
  }

  Status Conclude(Reference& reference, const BundleRun& run, const Trial& trial,
                  Validation& validation) override {
    const auto is_off = [&] {
      return validation.logits->relative_l2 > validation.logits->tolerance;
    };
    if (!is_off() || trial.options.max_error) return OkStatus();
    // Any other failure, such as a NaN or a wrong number of experts, rules near ties out.
    size_t failures = 0;
    for (const CheckResult& check : validation.checks) failures += check.failures.size();
    if (StatusOr<Trace> rounded = RunRounded(reference.decoder, bundle_.manifest, trial);
        rounded.ok())
      AllowForSensitivity(reference, *std::move(rounded), DType::kBfloat16, run, validation);
    if (!is_off() || !run.limit.is_median || failures > 1) return OkStatus();
    return AllowForNearTies(reference, run, trial, validation);
  }

 private:
  // Rounding may send an early token to another expert, which moves all later positions too. Other
  // checks have compared the routers' settings, so the logits are compared again with no choice.
  Status AllowForNearTies(const Reference& reference, const BundleRun& run, const Trial& trial,
                          Validation& validation) const {
    const Model& source = reference.expected_model(trial);
    ABSL_ASSIGN_OR_RETURN(const Trace expected, trial.Run(WithDenseRouting(CopyInFp32(source)),
                                                          "running the source on all experts"));
    ABSL_ASSIGN_OR_RETURN(
        const Trace actual,
        RunOnLibrary(WithDenseRouting(CopyWithExactActivations(bundle_.model)), bundle_, trial));
    RejudgeLogits(expected, actual, run, "a near tie in a router",
                  "they were compared with each token sent to all experts", validation);
    return OkStatus();
  }

  const Bundle& bundle_;
  StatusOr<CheckResult> operators_;
};

}  // namespace

std::unique_ptr<Comparison> ComparisonOf(const Bundle& bundle) {
  return std::make_unique<OperatorComparison>(bundle);
}

}  // namespace npuc::ryzenai
