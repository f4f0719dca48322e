#include "frontends/source.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "frontends/chat/folder.h"
#include "frontends/chat/portable/portable.h"
#include "frontends/checkpoint/adapter.h"
#include "frontends/checkpoint/checkpoint.h"
#include "frontends/contradictions.h"
#include "frontends/decoder/graph.h"
#include "frontends/encoder/gguf.h"
#include "frontends/encoder/open.h"
#include "frontends/gguf/chat.h"
#include "frontends/gguf/model.h"
#include "frontends/hub/fetch.h"
#include "frontends/onnx_export.h"
#include "ir/encoder_graph.h"
#include "ir/infer_types.h"
#include "ir/interface.h"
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
  source.model() = BuildDecoderGraph(decoder);
  source.context_length = decoder.sizes.context;
  source.is_own_graph = true;
  if (!decoder.ropes.empty() && !decoder.ropes[0].long_frequencies.empty())
    source.rope_switch = decoder.ropes[0].longest_short;
  if (decoder.reorders_inputs) {
    source.warnings.emplace_back(
        "the weights are grouped in activation order, so the CPU reorders each matmul's input, and "
        "few operators fuse");
  }
}

bool HoldsAdapter(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / kAdapterConfigFile, ignored);
}

// A fine-tune saves its own tokenizer and template with its adapter.
StatusOr<FileSet> ChatFilesOf(const fs::path& base, const fs::path& adapter) {
  FileSet files;
  ABSL_RETURN_IF_ERROR(AddChatFiles(base, files));
  if (adapter.empty()) return files;
  FileSet own;
  ABSL_RETURN_IF_ERROR(AddChatFiles(adapter, own));
  own.Remove("config.json");
  if (own.Object(kTokenizerConfigFile).value_or(Json::object()).contains("chat_template"))
    files.Remove(kTemplateFile);
  for (const auto& [name, bytes] : own.all()) files.Put(name, bytes);
  return files;
}

StatusOr<Source> OpenCheckpoint(const Input& input, fs::path adapter) {
  Source source{.model_file = input.folder};
  if (HoldsAdapter(input.folder)) {
    if (adapter.empty()) adapter = input.folder;
    if (!IsInside(input.folder, adapter))
      source.warnings.emplace_back("--adapter takes the place of the adapter beside the model");
  }
  ABSL_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(input.folder, input.file));
  ABSL_ASSIGN_OR_RETURN(const Decoder decoder,
                        About(input.folder, checkpoint.ReadDecoder(adapter, source.warnings)));
  if (!adapter.empty()) source.adapter_file = adapter / kAdapterWeightsFile;
  ABSL_ASSIGN_OR_RETURN(FileSet files, ChatFilesOf(input.folder, adapter));
  ABSL_ASSIGN_OR_RETURN(source.chat,
                        ReadChatSetup(std::move(files), Json::object(), source.warnings));
  Adopt(decoder, source);
  return source;
}

bool LooksLikeEncoder(const Graph& graph) {
  const auto embeds = [](const Value* output) {
    return output->name() == kSentenceEmbeddingName || output->name() == kTokenEmbeddingsName ||
           output->name() == "last_hidden_state";
  };
  return PortOf(graph, Port::kTokens) && StatesOf(graph).empty() &&
         std::ranges::any_of(graph.outputs(), embeds);
}

StatusOr<Source> OpenGgufDecoder(GgufFile& file) {
  Source source;
  ABSL_ASSIGN_OR_RETURN(const Decoder decoder, ReadDecoder(file, source.warnings));
  ABSL_ASSIGN_OR_RETURN(source.chat,
                        ReadChatSetup(file, decoder.sizes.vocabulary, source.warnings));
  Adopt(decoder, source);
  return source;
}

StatusOr<Source> OpenGguf(const Input& input, const std::string& pooling) {
  const fs::path path = input.folder / input.file;
  ABSL_ASSIGN_OR_RETURN(GgufFile file, GgufFile::Open(path));
  ABSL_ASSIGN_OR_RETURN(
      Source source, About(path, HoldsEncoder(file) || !pooling.empty() ? OpenEncoder(file, pooling)
                                                                        : OpenGgufDecoder(file)));
  source.model_file = path;
  ABSL_ASSIGN_OR_RETURN(source.attribution, Attribution::Of(input, source.warnings));
  source.attribution.CompleteFromGguf(file.metadata);
  return source;
}

StatusOr<Source> Open(const Input& input, const SourceOptions& options) {
  if (input.kind != Input::Kind::kGguf &&
      (!options.pooling.empty() || IsEncoderFolder(input.folder)))
    return About(input.folder, OpenEncoder(input, options));
  if (input.kind == Input::Kind::kCheckpoint) return OpenCheckpoint(input, options.adapter);
  if (!options.adapter.empty()) {
    return BadInput(
        "--adapter merges only into a checkpoint of safetensors, not into an export or a GGUF "
        "file");
  }
  ABSL_ASSIGN_OR_RETURN(Source source, input.kind == Input::Kind::kGguf
                                           ? OpenGguf(input, options.pooling)
                                           : OpenExport(input));
  if (!source.encoder && LooksLikeEncoder(*source.model().graph))
    return Within(OpenEncoder(input, options), PathText(source.model_file), " is an encoder");
  if (HoldsAdapter(input.folder)) {
    source.warnings.emplace_back(
        "the LoRA adapter in the model's folder is not applied; npuc merges one only into a "
        "checkpoint");
  }
  return source;
}

// Settles the parts of the chat setup that depend on the graph.
void FitChatToGraph(Source& source) {
  const Graph& graph = *source.model().graph;
  if (const Value* logits = PortOf(graph, Port::kLogits);
      logits && logits->type.dim(-1).is_static())
    source.chat.FitToVocabulary(logits->type.dim(-1).size(), source.warnings);
  // onnxruntime-genai feeds a convolution that has no recurrence beside it only to an LFM2.
  const auto has = [states = StatesOf(graph)](StateKind kind) {
    return std::ranges::count(states, kind, &State::kind) > 0;
  };
  if (!source.genai_config && has(StateKind::kConvolution) && !has(StateKind::kRecurrent))
    source.chat.runtime_type = "lfm2";
  // When LongRoPE switches, the cache must be computed anew, which the type "phi3" asks for.
  if (!source.genai_config && source.context_length > source.rope_switch &&
      source.rope_switch == RenewedCacheLength("phi3"))
    source.chat.runtime_type = "phi3";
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

std::optional<int64_t> RenewedCacheLength(std::string_view runtime_type) {
  if (runtime_type == "phi3" || runtime_type == "phimoe") return 4096;
  if (runtime_type == "phi3small") return 8192;
  return std::nullopt;
}

StatusOr<Source> OpenSource(const fs::path& path, const SourceOptions& options) {
  const fs::path& adapter = options.adapter;
  ABSL_ASSIGN_OR_RETURN(const Input input, Input::Find(path));
  Input lora{.kind = Input::Kind::kCheckpoint, .folder = adapter};
  if (hub::IsName(adapter)) {
    ABSL_ASSIGN_OR_RETURN(lora, hub::FetchAdapter(PathText(adapter)));
  }
  ABSL_ASSIGN_OR_RETURN(Source source, Open(input, {lora.folder, options.pooling}));
  source.warnings.insert(source.warnings.begin(), input.warnings.begin(), input.warnings.end());
  source.provenance = input.provenance;
  source.adapter_provenance = lora.provenance;
  if (input.kind != Input::Kind::kGguf) {
    ABSL_ASSIGN_OR_RETURN(source.attribution, Attribution::Of(input, source.warnings));
  }
  if (!adapter.empty()) {
    ABSL_ASSIGN_OR_RETURN(source.adapter_attribution, Attribution::Of(lora, source.warnings));
  }
  ABSL_RETURN_IF_ERROR(Within(InferTypes(source.model()), PathText(source.model_file)));
  if (!source.encoder) {
    WarnOfContradictions(source);
    FitChatToGraph(source);
    ABSL_RETURN_IF_ERROR(MakeChatPortable(source.chat.files, source.warnings));
  }
  MarkAsSource(*source.model().graph);
  return source;
}

}  // namespace npuc
