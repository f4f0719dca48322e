#include "frontends/source.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "frontends/checkpoint/checkpoint.h"
#include "frontends/companions.h"
#include "frontends/contradictions.h"
#include "frontends/decoder/graph.h"
#include "frontends/gguf/model.h"
#include "frontends/gguf/tokenizer.h"
#include "frontends/onnx_export.h"
#include "ir/infer_types.h"
#include "support/paths.h"

namespace npuc {
namespace {

// Puts the path before an error's message, unless the message already starts with it.
template <typename T>
StatusOr<T> About(const fs::path& path, StatusOr<T> result) {
  if (result.status().message().starts_with(PathText(path))) return result;
  return Within(std::move(result), PathText(path));
}

void Adopt(const Decoder& decoder, Source& source) {
  source.model = BuildDecoderGraph(decoder);
  source.context_length = decoder.sizes.context;
  source.is_own_graph = true;
  const auto is_reordered = [](const Linear* matrix) { return matrix->input_order.has_value(); };
  if (std::ranges::any_of(decoder.layers[0].matrices(), is_reordered)) {
    source.warnings.emplace_back(
        "the weights are grouped in activation order, so the CPU reorders each matmul's input, and "
        "few operators fuse");
  }
}

StatusOr<Source> OpenCheckpoint(const Input& input) {
  Source source{.model_file = input.folder};
  ABSL_ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Open(input.folder, input.file));
  ABSL_ASSIGN_OR_RETURN(const Decoder decoder,
                        About(input.folder, checkpoint.ReadDecoder(source.warnings)));
  ABSL_RETURN_IF_ERROR(FindCompanions(input.folder, source));
  Adopt(decoder, source);
  return source;
}

StatusOr<Source> OpenGguf(const Input& input) {
  Source source{.model_file = input.folder / input.file};
  ABSL_ASSIGN_OR_RETURN(GgufFile file, GgufFile::Open(source.model_file));
  ABSL_ASSIGN_OR_RETURN(const Decoder decoder,
                        About(source.model_file, ReadDecoder(file, source.warnings)));
  ABSL_ASSIGN_OR_RETURN(Tokenizer tokenizer, ReadTokenizer(file));
  if (tokenizer.files.empty())
    source.warnings.emplace_back("the file has no vocabulary, so the bundle has no tokenizer");
  source.made_files = std::move(tokenizer.files);
  source.tokens = std::move(tokenizer.special);
  Adopt(decoder, source);
  return source;
}

// Gives every node a unique name, and records the names that the manifest traces fused nodes back
// to.
void MarkAsSource(Graph& graph) {
  absl::flat_hash_set<std::string> names;
  for (Value* input : graph.inputs()) input->source = {input->name()};
  for (Node* node : graph.nodes()) {
    if (node->name.empty() || !names.insert(node->name).second) {
      node->name = graph.UniqueNodeName(node->name.empty() ? node->op_type : node->name);
    }
    node->origin.source_nodes = {node->name};
    for (Value* output : node->outputs()) {
      if (output) output->source = {output->name()};
    }
  }
}

}  // namespace

StatusOr<Source> OpenSource(const fs::path& path) {
  ABSL_ASSIGN_OR_RETURN(const Input input, Input::Find(path));
  const auto open = input.kind == Input::Kind::kExport ? OpenExport
                    : input.kind == Input::Kind::kGguf ? OpenGguf
                                                       : OpenCheckpoint;
  ABSL_ASSIGN_OR_RETURN(Source source, open(input));
  ABSL_RETURN_IF_ERROR(Within(InferTypes(source.model), PathText(source.model_file)));
  WarnOfContradictions(source);
  MarkAsSource(*source.model.graph);
  return source;
}

}  // namespace npuc
