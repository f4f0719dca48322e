#include "targets/ryzenai/checks/reference.h"

#include <set>

#include "exec/accuracy.h"
#include "ir/extract.h"
#include "targets/ryzenai/checks/rounding.h"
#include "validate/decoder_graph.h"

namespace npuc::ryzenai {
namespace {

Status ExposeFusedOperands(const Manifest& manifest, Reference& reference) {
  Graph& graph = *reference.decoder.graph;
  reference.values = ValuesByName(graph);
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

StatusOr<Reference> RunReference(Model decoder, const Manifest& manifest, const Trial& trial) {
  const auto& [source, prompt, threads] = trial;
  Reference reference{std::move(decoder)};
  ABSL_RETURN_IF_ERROR(ExposeFusedOperands(manifest, reference));
  ABSL_ASSIGN_OR_RETURN(reference.inner,
                        Within(Run(reference.decoder, prompt, threads), "cannot run the source"));

  StatusOr<Trace> own =
      IsQuantized(manifest) ? reference.inner : Run(CopyAtFullAccuracy(source), prompt, threads);
  if (absl::IsInvalidArgument(own.status())) {
    reference.fallback_reason = own.status().message();
    own = reference.inner;
  }
  ABSL_ASSIGN_OR_RETURN(reference.results, std::move(own));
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

}  // namespace npuc::ryzenai
