#include "runtime/validate/reference.h"

#include <set>

#include "ir/extract.h"
#include "passes/pass_manager.h"
#include "passes/retype.h"
#include "runtime/validate/rounding.h"

namespace npuc {
namespace {

// With accuracy_level=4, ONNX Runtime rounds activations to 8 bits, which costs more than bf16
// does.
Model CopyAtFullAccuracy(const Model& source) {
  Model copy = Clone(source);
  ForEachNodeDeep(*copy.graph, [](Node& node) { node.attributes.Remove("accuracy_level"); });
  return copy;
}

Status Prepare(Model& model, std::span<const std::string> pass_names) {
  std::vector<Strategy::Step> steps;
  for (const std::string& name : pass_names) {
    NPUC_ASSIGN(const Pass* pass, FindPass(name));
    if (pass->stage != Stage::kPrepare) return BadInput(name, " is not a prepare pass");
    steps.push_back({pass, {}});
  }
  const Layers layers;
  const NpuSupport support;
  WeightPlan weights("");
  Compilation compilation{model, layers, support, weights};
  return RunPasses(steps, compilation, {}).status();
}

StatusOr<Trace> Run(const Model& model, const Prompt& prompt, int threads) {
  NPUC_ASSIGN(const Session session, Session::Open(model, {.threads = threads}));
  return Generate(session, *model.graph, prompt);
}

Status ExposeFusedOperands(const Manifest& manifest, Reference& reference) {
  Graph& graph = *reference.decoder.graph;
  for (Value* input : graph.inputs()) reference.values[input->name()] = input;
  for (const Node* node : graph.nodes()) {
    for (Value* output : node->outputs()) {
      if (output) reference.values[output->name()] = output;
    }
  }
  for (const Manifest::FusedNode& node : manifest.nodes) {
    for (const auto* names : {&node.source_inputs, &node.source_outputs}) {
      for (const std::string& name : *names) {
        const auto found = reference.values.find(name);
        if (found == reference.values.end()) {
          return CheckFailed("the bundle was not made from this source, which has no tensor '",
                             name, "'");
        }
        Value& value = *found->second;
        if ((value.producer() || value.initializer()) && !value.IsGraphOutput()) {
          graph.AddOutput(value);
        }
      }
    }
  }
  return OkStatus();
}

}  // namespace

StatusOr<Reference> RunReference(const Model& source, const Manifest& manifest,
                                 const Prompt& prompt, int threads) {
  Reference reference{.decoder = CopyAtFullAccuracy(source)};
  NPUC_TRY(Prepare(reference.decoder, manifest.options.prepared_by));
  for (const DType narrow : {DType::kFloat16, DType::kBfloat16}) {
    Retype(*reference.decoder.graph, narrow, DType::kFloat32);
  }
  NPUC_TRY(ExposeFusedOperands(manifest, reference));
  NPUC_ASSIGN(reference.inner,
              Within(Run(reference.decoder, prompt, threads), "cannot run the source"));

  StatusOr<Trace> own = Run(CopyAtFullAccuracy(source), prompt, threads);
  if (absl::IsInvalidArgument(own.status())) {
    reference.fallback_reason = own.status().message();
    own = reference.inner;
  }
  NPUC_ASSIGN(reference.results, std::move(own));
  return reference;
}

StatusOr<Trace> RunRounded(const Reference& reference, const Manifest& manifest,
                           const Prompt& prompt, int threads) {
  std::set<std::string> operands;
  for (const Manifest::FusedNode& node : manifest.nodes) {
    operands.insert(node.source_inputs.begin(), node.source_inputs.end());
    operands.insert(node.source_outputs.begin(), node.source_outputs.end());
  }
  const Model model = Clone(reference.decoder);
  RoundConstants(*model.graph, DType::kBfloat16);
  for (const Node* node : model.graph->nodes()) {
    for (Value* value : node->outputs()) {
      if (value && value->type.dtype == DType::kFloat32 && operands.contains(value->name())) {
        RoundToBf16(*value);
      }
    }
  }
  return Run(model, prompt, threads);
}

}  // namespace npuc
