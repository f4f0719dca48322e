#include "runtime/validate/reference.h"

#include <set>

#include "ir/extract.h"
#include "runtime/validate/decoder_graph.h"
#include "runtime/validate/rounding.h"

namespace npuc {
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

StatusOr<Reference> RunReference(const Model& source, const Manifest& manifest,
                                 const Prompt& prompt, int threads) {
  Reference reference;
  NPUC_ASSIGN(reference.decoder, DecoderGraphOf(source, manifest, Weights::kAsInBundle));
  NPUC_TRY(ExposeFusedOperands(manifest, reference));
  NPUC_ASSIGN(reference.inner,
              Within(Run(reference.decoder, prompt, threads), "cannot run the source"));

  StatusOr<Trace> own =
      IsQuantized(manifest) ? reference.inner : Run(CopyAtFullAccuracy(source), prompt, threads);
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
