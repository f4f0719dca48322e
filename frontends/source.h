#pragma once

#include "frontends/attribution.h"
#include "frontends/chat/setup.h"
#include "frontends/decoder/decoder.h"
#include "frontends/encoder/setup.h"
#include "frontends/hub/name.h"
#include "ir/graph.h"
#include "ir/module.h"

namespace npuc {

// The model to compile: a typed graph, and the files that go into the bundle with it.
struct Source {
  Model& model() { return module.main(); }
  const Model& model() const { return module.main(); }
  fs::path model_file;
  // Only for files from the hub.
  std::optional<hub::Provenance> provenance;
  std::optional<hub::Provenance> adapter_provenance;
  Attribution attribution;
  // The weights of the LoRA adapter that is merged in, if any, and the adapter's own terms.
  fs::path adapter_file;
  Attribution adapter_attribution;
  Module module = Module();
  // Whether npuc made the graph, from a checkpoint or a GGUF file.
  bool is_own_graph = false;
  // The text of the export's genai_config.json, if it has one.
  std::optional<std::string> genai_config;
  // The longest sequence that the model takes, if its files state it.
  std::optional<int64_t> context_length;
  // The positions that an export's own rotary tables cover, whatever its configs say.
  int64_t rotary_rows = INT64_MAX;
  // The position at which LongRoPE changes its frequencies, if the model's settings state one.
  std::optional<int64_t> rope_switch;
  // Set by a target whose runtime cannot take an answer across `rope_switch`.
  bool ends_at_rope_switch = false;
  // An encoder has only the `files`.
  ChatSetup chat;
  // Set for an embedding model or a reranker, with its sizes. If it has a `chat_format`, then
  // exec/encoder/frames.h completes it.
  std::optional<EncoderSetup> encoder;
  std::optional<DecoderSizes> sizes;
  std::optional<ChatFormat> chat_format;
  // The graph of an encoder's ONNX export, whose weights the module has.
  std::optional<Model> exported;
  // What kind of export this is, and what to do, if no NPU can take that kind. Otherwise empty.
  std::string obstacle;
  std::vector<std::string> warnings;
};

// The length beyond which onnxruntime-genai computes the KV cache anew for this model.type, if any.
std::optional<int64_t> RenewedCacheLength(std::string_view runtime_type);

struct SourceOptions {
  // The folder of a LoRA adapter for a checkpoint; by default, any beside the checkpoint.
  fs::path adapter = {};
  // A value of --pooling, for an encoder whose files state none. Makes an encoder of a decoder.
  std::string pooling = {};
};

// `path` is an export, a checkpoint, a GGUF file or an hf:// name. Every node of the result has a
// unique name, and the `source_nodes` of each node and the `source` of each value hold its own
// name.
StatusOr<Source> OpenSource(const fs::path& path, const SourceOptions& options = {});

}  // namespace npuc
