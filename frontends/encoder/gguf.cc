#include "frontends/encoder/gguf.h"

#include <absl/strings/str_split.h>

#include "frontends/encoder/bert.h"
#include "frontends/encoder/decoder_body.h"
#include "frontends/gguf/model.h"
#include "frontends/gguf/settings.h"
#include "ir/analysis/dense.h"
#include "weights/formats/ggml_blocks.h"

namespace npuc {
namespace {

// llama.cpp's numbers.
enum GgufPooling : uint8_t { kGgufNone, kGgufMean, kGgufCls, kGgufLast, kGgufRank };

constexpr BertNames kGgufBertNames{.words = "token_embd",
                                   .positions = "position_embd",
                                   .token_types = "token_types",
                                   .embedding_norm = "token_embd_norm",
                                   .layers = "blk.",
                                   .qkv = {"attn_q", "attn_k", "attn_v"},
                                   .packed_qkv = "attn_qkv",
                                   .output = "attn_output",
                                   .attention_norm = "attn_output_norm",
                                   .gate = "ffn_gate",
                                   .up = "ffn_up",
                                   .down = "ffn_down",
                                   .mlp_norm = "layer_output_norm",
                                   .final_norm = "output_norm",
                                   .dense = "cls",
                                   .dense_norm = "cls.norm",
                                   .projection = "cls.output"};

bool IsGgufBert(std::string_view architecture) {
  return architecture == "bert" || architecture == "nomic-bert" || architecture == "modern-bert";
}

// Takes the tensors whose names start with any of the `prefixes`, as floats.
StatusOr<FloatTensors> TakeDecoded(GgufFile& file,
                                   std::initializer_list<std::string_view> prefixes) {
  StoredTensors decoded;
  for (StoredTensor tensor : std::vector(file.tensors.all())) {
    const auto starts = [&](std::string_view prefix) { return tensor.name.starts_with(prefix); };
    if (std::ranges::none_of(prefixes, starts) || tensor.dims.empty() ||
        tensor.data.byte_size() == 0)
      continue;
    const ggml::BlockType& type = *ggml::FindBlockType(tensor.type);
    if (!type.is_readable())
      return BadInput("the tensor '", tensor.name, "' is ", type.name,
                      ", which npuc does not read; take a file of F16 or Q8_0");
    file.tensors.TakeIfAny(tensor.name);
    // llama.cpp drops the first axis of a matrix with one row.
    if (tensor.dims.size() == 1 &&
        (tensor.name == "token_types.weight" || tensor.name == "cls.output.weight"))
      tensor.dims.insert(tensor.dims.begin(), 1);
    const int64_t rows = ElementCount(tensor.dims) / tensor.dims.back();
    tensor.data =
        ggml::Decoded(tensor.data.Reshaped({rows, tensor.data.element_count() / rows}), type)
            .Reshaped(tensor.dims);
    decoded.Put(std::move(tensor));
  }
  return FloatTensors(std::move(decoded));
}

StatusOr<Encoder> ReadGgufBert(GgufFile& file, const std::string& architecture, bool ranks) {
  const Keys keys = SettingsOf(file);
  BertNames names = kGgufBertNames;
  BertSettings settings{ReadSizes(file), keys.Positive("attention.layer_norm_epsilon")};
  if (architecture == "nomic-bert") {
    settings.activation = Activation::kSilu;
    settings.bases[0] = keys.Positive("rope.freq_base");
  } else if (architecture == "modern-bert") {
    names.attention_norm = "attn_norm";
    names.mlp_norm = "ffn_norm";
    settings.is_modern = true;
    settings.bases = {keys.Positive("rope.freq_base"), keys.Positive("rope.freq_base_swa", 10000)};
    settings.activation =
        keys.Text("hidden_activation", "gelu") == "silu" ? Activation::kSilu : Activation::kGelu;
    for (int64_t layer = 0; layer < std::min(settings.sizes.layers, kMostLayers); ++layer) {
      const bool slides = layer % keys.Size("attention.sliding_window_pattern", 3) != 0;
      settings.reaches.push_back(slides ? keys.Count("attention.sliding_window") / 2 : 0);
    }
    settings.classifier_pooling = Pooling::kMean;
    settings.classifier_activation = "Gelu";
  }
  ABSL_RETURN_IF_ERROR(keys.status());
  ABSL_ASSIGN_OR_RETURN(FloatTensors tensors, TakeDecoded(file, {""}));
  ABSL_ASSIGN_OR_RETURN(Encoder encoder, ReadBert(names, settings, ranks, tensors));
  tensors.all().Discard("cls.");
  ABSL_RETURN_IF_ERROR(RefuseUnused(tensors.all().Unused(), architecture));
  return encoder;
}

StatusOr<Encoder> ReadGgufDecoderBody(GgufFile& file, bool scores_tokens, bool ranks,
                                      std::vector<std::string>& warnings) {
  const Keys keys = SettingsOf(file);
  ABSL_ASSIGN_OR_RETURN(FloatTensors tensors, TakeDecoded(file, {"dense_", "cls."}));
  // The tensors' own shapes and the pooling say all that these keys do.
  for (const std::string& key : keys.names()) {
    if (key.starts_with("dense_") || key.starts_with("classifier.")) keys.Has(key);
  }
  const bool is_causal =
      keys.Flag("attention.causal", file.metadata.Text(kArchitectureKey) != kGemmaEmbedding);
  ABSL_ASSIGN_OR_RETURN(
      Decoder body,
      ReadDecoder(file, warnings, scores_tokens ? Purpose::kScoringTokens : Purpose::kEncoding));
  Encoder encoder = EncoderOf(std::move(body), is_causal);
  int64_t width = encoder.body.sizes.hidden;
  for (const char* module : {"dense_2", "dense_3", "cls.output"}) {
    if (!tensors.Has(module)) continue;
    const int64_t rows = tensors.RowsOf(module);
    encoder.head.steps.emplace_back(
        DenseStep{"", tensors.Matrix(module, rows, std::exchange(width, rows))});
  }
  ABSL_RETURN_IF_ERROR(tensors.status());
  if (!ranks) return encoder;
  encoder.head.poolings = {Pooling::kLast};
  // The two rows are those of "yes" and of "no".
  if (width == 2 && !encoder.head.steps.empty()) {
    ABSL_ASSIGN_OR_RETURN(
        encoder.head, ScoreOfRows(std::get<DenseStep>(encoder.head.steps.back()).linear, {0, 1}));
  }
  return encoder;
}

}  // namespace

bool HoldsEncoder(const GgufFile& file) {
  const Json& keys = file.metadata.json();
  const Json* name = FindMember(keys, {kArchitectureKey});
  const std::string architecture = name && name->is_string() ? name->get<std::string>() : "";
  const Json* pooling = FindMember(keys, {architecture + ".pooling_type"});
  return IsGgufBert(architecture) || architecture == kGemmaEmbedding ||
         (pooling && pooling->is_number() && *pooling > 0);
}

StatusOr<Encoder> ReadGgufEncoder(GgufFile& file, bool scores_tokens, EncoderSetup& setup,
                                  std::vector<std::string>& warnings) {
  const std::string architecture = file.metadata.Text(kArchitectureKey);
  const Keys keys = SettingsOf(file);
  // A reranker of BERT's kind states no pooling, and llama.cpp's user does.
  const int64_t pooling =
      keys.Count("pooling_type", file.tensors.Find("cls.output.weight") ? kGgufRank : kGgufNone);
  if (pooling > kGgufRank) keys.Refuse("pooling_type", "npuc does not know that pooling");
  setup.ranks = pooling == kGgufRank;
  ABSL_ASSIGN_OR_RETURN(Encoder encoder,
                        IsGgufBert(architecture)
                            ? ReadGgufBert(file, architecture, setup.ranks)
                            : ReadGgufDecoderBody(file, scores_tokens, setup.ranks, warnings));
  ABSL_RETURN_IF_ERROR(keys.status());
  if (const std::string frame = file.metadata.Text("tokenizer.chat_template.rerank", "");
      setup.ranks && !frame.empty()) {
    const std::vector<std::string> halves = absl::StrSplit(frame, "{query}");
    const std::vector<std::string> later = absl::StrSplit(halves.back(), "{document}");
    if (halves.size() != 2 || later.size() != 2)
      return BadInput("its template for reranking does not hold {query} and then {document}");
    setup.frames[""] = {halves[0], later[0], later[1]};
  }
  if (setup.ranks || scores_tokens) return encoder;
  if (pooling != kGgufNone)
    encoder.head.poolings = {pooling == kGgufMean  ? Pooling::kMean
                             : pooling == kGgufCls ? Pooling::kFirst
                                                   : Pooling::kLast};
  // The file does not say so, but llama.cpp and Ollama normalize every embedding.
  encoder.head.steps.emplace_back(NormalizeStep());
  return encoder;
}

}  // namespace npuc
