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

namespace npuc {
namespace {

// Names the file, unless the message does already.
template <typename T>
StatusOr<T> About(const fs::path& path, StatusOr<T> result) {
  if (result.status().message().starts_with(path.string())) return result;
  return Within(std::move(result), path.string());
}

void Adopt(const Decoder& decoder, Source& source) {
  source.model = BuildDecoderGraph(decoder);
  source.context_length = decoder.sizes.context;
  source.is_own_graph = true;
  const auto is_reordered = [](const auto& entry) { return entry.second.input_order.has_value(); };
  if (std::ranges::any_of(decoder.layers[0].matrices, is_reordered)) {
    source.warnings.emplace_back(
        "the weights are grouped in activation order, so the CPU reorders each matmul's input, and "
        "few operators fuse");
  }
}

StatusOr<Source> OpenCheckpoint(const Input& input) {
  Source source{.model_file = input.folder};
  NPUC_ASSIGN(Checkpoint checkpoint, Checkpoint::Open(input.folder, input.file));
  NPUC_ASSIGN(const Decoder decoder, About(input.folder, checkpoint.ReadDecoder(source.warnings)));
  NPUC_TRY(FindCompanions(input.folder, source));
  Adopt(decoder, source);
  return source;
}

StatusOr<Source> OpenGguf(const Input& input) {
  Source source{.model_file = input.folder / input.file};
  NPUC_ASSIGN(GgufFile file, GgufFile::Open(source.model_file));
  NPUC_ASSIGN(const Decoder decoder, About(source.model_file, ReadDecoder(file, source.warnings)));
  NPUC_ASSIGN(Tokenizer tokenizer, ReadTokenizer(file));
  if (tokenizer.files.empty())
    source.warnings.emplace_back("the file has no vocabulary, so the bundle has no tokenizer");
  source.made_files = std::move(tokenizer.files);
  source.tokens = std::move(tokenizer.special);
  Adopt(decoder, source);
  return source;
}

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
  NPUC_ASSIGN(const Input input, Input::Find(path));
  const auto open = input.kind == Input::Kind::kExport ? OpenExport
                    : input.kind == Input::Kind::kGguf ? OpenGguf
                                                       : OpenCheckpoint;
  NPUC_ASSIGN(Source source, open(input));
  NPUC_TRY(Within(InferTypes(source.model), source.model_file.string()));
  WarnOfContradictions(source);
  MarkAsSource(*source.model.graph);
  return source;
}

}  // namespace npuc
