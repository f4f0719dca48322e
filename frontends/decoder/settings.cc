#include "frontends/decoder/settings.h"

#include <cmath>

namespace npuc {

bool SettingReader::Read(const Setting<bool>& setting) const {
  const std::string_view key = KeyOf(setting);
  return key.empty() ? setting.fallback : keys_.Flag(key, setting.fallback);
}

int64_t SettingReader::Read(const Setting<int64_t>& setting) const {
  const std::string_view key = KeyOf(setting);
  return key.empty() ? setting.fallback : keys_.Size(key, setting.fallback);
}

double SettingReader::Read(const Setting<double>& setting) const {
  const std::string_view key = KeyOf(setting);
  return key.empty() ? setting.fallback : keys_.Positive(key, setting.fallback);
}

Activation SettingReader::Read(const Setting<Activation>& setting) const {
  const std::string_view key = KeyOf(setting);
  if (key.empty() || !keys_.Has(key)) return setting.fallback;
  const std::string name = keys_.Text(key);
  if (name == "gelu_pytorch_tanh" || name == "gelu_new") return Activation::kTanhGelu;
  if (name == "gelu") return Activation::kGelu;
  if (name != "silu" && name != "swish") keys_.Refuse(key, "npuc has only SiLU and Gelu");
  return Activation::kSilu;
}

double SettingReader::ReadCap(const Setting<double>& setting) const {
  const std::string_view key = KeyOf(setting);
  const bool is_off = !key.empty() && (keys_.IsNull(key) || keys_.Shown(key) == "0.0");
  return is_off ? 0 : Read(setting);
}

int64_t SettingReader::ReadCount(const Setting<int64_t>& setting) const {
  const std::string_view key = KeyOf(setting);
  return key.empty() ? setting.fallback : keys_.Count(key, setting.fallback);
}

FeedForward SettingReader::ReadMlp(const MlpTraits& traits, int64_t width) const {
  const Activation activation = Read(traits.activation);
  if (traits.has_gate) return GatedMlp{activation, width};
  return PlainMlp{activation, width};
}

std::optional<Experts> SettingReader::ReadExperts(const ExpertTraits& traits,
                                                  int64_t mlp_width) const {
  if (traits.count.fallback == 0) return std::nullopt;
  // transformers 4 has another key for the count.
  Setting<int64_t> count = traits.count;
  if (!is_gguf_) count.fallback = keys_.Count("num_experts", count.fallback);
  const int64_t width = ReadCount(traits.width);
  // llama.cpp always normalizes, and only Ollama has a key for it.
  const Experts experts{ReadCount(count),
                        Read(traits.chosen),
                        width > 0 ? width : mlp_width,
                        is_gguf_ ? keys_.Flag("norm_top_k_prob", true) : Read(traits.normalizes),
                        static_cast<float>(Read(traits.alpha)),
                        traits.beta,
                        static_cast<float>(Read(traits.limit))};
  return experts.count > 0 ? std::optional(experts) : std::nullopt;
}

Status SettingReader::FinishLayers(Decoder& decoder) const {
  const Family& family = *decoder.family;
  const int64_t sharing = ReadCount(family.attention.sharing_layers);
  const int64_t width = ReadCount(family.layer_inputs.width);
  const bool doubles = Read(family.mlp.doubles_when_sharing);
  const PerLayerInputGate input_gate{Read(family.mlp.activation)};
  ABSL_RETURN_IF_ERROR(keys_.status());
  ABSL_RETURN_IF_ERROR(ShareKeysAndValues(sharing, decoder));
  if (width > 0) decoder.layer_inputs = Decoder::LayerInputs{width};
  for (Decoder::Layer& layer : decoder.layers) {
    if (width > 0) layer.input_gate = Block<std::variant<PerLayerInputGate>>{input_gate};
    if (doubles && std::get<SelfAttention>(layer.mixer.part).kv_source_layer)
      std::get<GatedMlp>(layer.feed_forward.part).width *= 2;
  }
  return CheckParts(decoder);
}

void SettingReader::ReadScales(Decoder& decoder) const {
  const ScaleTraits& scales = decoder.family->scales;
  decoder.embedding_multiplier = Read(scales.embedding_multiplier);
  if (scales.embedding_scale == ScaleTraits::EmbeddingScale::kSqrtOfHiddenSize)
    decoder.embedding_multiplier *= std::sqrt(decoder.sizes.hidden);
  decoder.residual_multiplier = Read(scales.residual_multiplier);
  decoder.logit_divisor = Read(scales.logit_divisor);
  decoder.logit_cap = ReadCap(scales.logit_cap);
}

}  // namespace npuc
