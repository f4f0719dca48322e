#include "frontends/encoder/bert.h"

#include <cmath>

namespace npuc {
namespace {

class BertLayerReader {
 public:
  BertLayerReader(const BertNames& names, const BertSettings& settings, FloatTensors& tensors,
                  int64_t index)
      : names_(names),
        settings_(settings),
        sizes_(settings.sizes),
        tensors_(tensors),
        index_(index) {}

  Decoder::Layer Read() const {
    Decoder::Layer layer{Block<Mixer>{Attention()}, Block<FeedForward>{Mlp()}};
    const auto add_norm = [&](auto& block, std::string_view module) {
      (settings_.is_modern ? block.input_norm : block.sum_norm) =
          tensors_.Norm(Named(module), sizes_.hidden);
    };
    // The embedding's norm serves ModernBERT's first attention.
    if (!settings_.is_modern || index_ > 0) add_norm(*layer.mixer, names_.attention_norm);
    add_norm(*layer.feed_forward, names_.mlp_norm);
    return layer;
  }

 private:
  std::string Named(std::string_view module) const {
    return StrCat(names_.layers, index_, ".", module);
  }
  Linear FromHidden(std::string_view module, int64_t rows) const {
    return tensors_.Matrix(Named(module), rows, sizes_.hidden);
  }

  SelfAttention Attention() const {
    const int64_t hidden = sizes_.hidden;
    const int64_t reach = index_ < std::ssize(settings_.reaches) ? settings_.reaches[index_] : 0;
    SelfAttention attention{.kv_heads = sizes_.heads,
                            .head_size = sizes_.head_size,
                            .scale = 1 / std::sqrt(sizes_.head_size),
                            .window = reach > 0 ? reach + 1 : 0,
                            .output = FromHidden(names_.output, hidden)};
    if (settings_.bases[0] > 0) attention.rope = reach > 0 ? 1 : 0;
    const bool is_packed = names_.qkv[0].empty() || tensors_.Has(Named(names_.packed_qkv));
    const Linear packed = is_packed ? FromHidden(names_.packed_qkv, 3 * hidden) : Linear();
    for (int64_t i = 0; Linear* part : {&attention.query, &attention.key, &attention.value}) {
      *part = is_packed ? packed.Part(std::string(1, "qkv"[i]), i * hidden, hidden)
                        : FromHidden(names_.qkv[i], hidden);
      ++i;
    }
    return attention;
  }

  FeedForward Mlp() const {
    const int64_t width = sizes_.intermediate;
    const Linear up = FromHidden(names_.up, settings_.is_modern ? 2 * width : width);
    const Linear down = tensors_.Matrix(Named(names_.down), sizes_.hidden, width);
    if (settings_.is_modern)
      return GatedMlp{settings_.activation, width, up.Part("gate", 0, width),
                      up.Part("up", width, width), down};
    if (!tensors_.Has(Named(names_.gate))) return PlainMlp{settings_.activation, width, up, down};
    return GatedMlp{settings_.activation, width, FromHidden(names_.gate, width), up, down};
  }

  const BertNames& names_;
  const BertSettings& settings_;
  const DecoderSizes& sizes_;
  FloatTensors& tensors_;
  int64_t index_;
};

EncoderHead ReadClassifier(const BertNames& names, const BertSettings& settings,
                           FloatTensors& tensors) {
  const int64_t hidden = settings.sizes.hidden;
  EncoderHead head{{settings.classifier_pooling}};
  head.steps.emplace_back(DenseStep{settings.classifier_activation,
                                    tensors.Matrix(std::string(names.dense), hidden, hidden)});
  if (tensors.Has(names.dense_norm))
    head.steps.emplace_back(
        LayerNormStep{tensors.Norm(std::string(names.dense_norm), hidden), settings.epsilon});
  head.steps.emplace_back(DenseStep{
      "", tensors.Matrix(std::string(names.projection), tensors.RowsOf(names.projection), hidden)});
  return head;
}

}  // namespace

StatusOr<Encoder> ReadBert(const BertNames& names, const BertSettings& settings, bool classifies,
                           FloatTensors& tensors) {
  Encoder encoder{
      {.sizes = settings.sizes, .purpose = Purpose::kEncoding, .epsilon = settings.epsilon}};
  Decoder& body = encoder.body;
  DecoderSizes& sizes = body.sizes;
  if (sizes.layers > kMostLayers)
    return BadInput("it has ", sizes.layers, " layers; npuc takes at most ", kMostLayers);
  if (sizes.heads * sizes.head_size != sizes.hidden)
    return BadInput("its width of ", sizes.hidden, " is no multiple of its ", sizes.heads,
                    " heads");
  const auto table = [&](std::string_view module) {
    return tensors.Matrix(std::string(module), tensors.RowsOf(module), sizes.hidden);
  };
  body.embedding = table(names.words);
  sizes.vocabulary = tensors.RowsOf(names.words);
  if (tensors.Has(names.token_types)) encoder.token_types = table(names.token_types);
  encoder.embedding_norm = tensors.Norm(std::string(names.embedding_norm), sizes.hidden);
  if (settings.bases[0] == 0) {
    const Linear positions = table(names.positions);
    ABSL_RETURN_IF_ERROR(tensors.status());
    sizes.context = tensors.RowsOf(names.positions) - settings.first_position;
    if (sizes.context < 1) return BadInput("its table of positions ends before its pad_token_id");
    body.positions = positions.Part("", settings.first_position, sizes.context);
  }
  for (const double base : settings.bases) {
    if (base > 0) body.ropes.push_back(Rope::Plain(base, sizes.head_size));
  }
  for (int64_t index = 0; index < sizes.layers && tensors.status().ok(); ++index)
    body.layers.push_back(BertLayerReader(names, settings, tensors, index).Read());
  if (settings.is_modern)
    body.final_norm = tensors.Norm(std::string(names.final_norm), sizes.hidden);
  if (classifies) encoder.head = ReadClassifier(names, settings, tensors);
  ABSL_RETURN_IF_ERROR(tensors.status());
  return encoder;
}

}  // namespace npuc
