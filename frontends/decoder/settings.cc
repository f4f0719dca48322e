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

FeedForward SettingReader::ReadMlp(const MlpTraits& traits) const {
  const Activation activation = Read(traits.activation);
  if (traits.has_gate) return GatedMlp{activation};
  return PlainMlp{activation};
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
