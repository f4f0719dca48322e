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
  if (name == "relu2") return Activation::kSquaredRelu;
  if (name != "silu" && name != "swish")
    keys_.Refuse(key, "npuc has only SiLU, Gelu and the squared ReLU");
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

Mlp SettingReader::ReadMlp(const MlpTraits& traits, int64_t width) const {
  const Activation activation = Read(traits.activation);
  if (traits.has_gate) return GatedMlp{activation, width};
  return PlainMlp{activation, width};
}

Router SettingReader::ReadRouter(const RouterTraits& traits) const {
  // llama.cpp normalizes unless a key says otherwise.
  Setting<bool> normalizes = traits.normalizes;
  normalizes.fallback |= is_gguf_;
  return {traits.is_sigmoid,
          Read(normalizes),
          traits.epsilon,
          Read(traits.scale),
          Read(traits.has_choice_bias),
          std::max<int64_t>(ReadCount(traits.groups), 1),
          std::max<int64_t>(ReadCount(traits.chosen_groups), 1)};
}

int64_t SettingReader::ReadExpertCount(const ExpertTraits& traits) const {
  if (is_gguf_) return traits.count.gguf_key.empty() ? 0 : keys_.Count(traits.count.gguf_key);
  if (traits.count.key.empty() || !Read(traits.enabled)) return 0;
  // transformers 4 has another key for the count.
  return keys_.Count(traits.count.key, keys_.Count("num_experts", traits.count.fallback));
}

FeedForward SettingReader::ReadFeedForward(const Family& family, int64_t width,
                                           bool may_route) const {
  using enum ExpertTraits::Companion;
  const ExpertTraits& traits = family.experts;
  const Mlp mlp = ReadMlp(family.mlp, width);
  const auto width_of = [&](const Setting<int64_t>& setting) {
    const int64_t stated = ReadCount(setting);
    return stated > 0 ? stated : width;
  };
  Experts experts{.count = ReadExpertCount(traits),
                  .width = width_of(traits.width),
                  .activation = Read(family.mlp.activation),
                  .alpha = static_cast<float>(Read(traits.alpha)),
                  .beta = traits.beta,
                  .limit = static_cast<float>(Read(traits.limit)),
                  .latent_width = ReadCount(traits.latent_width),
                  .router = ReadRouter(traits.router)};
  if (experts.count > 0) experts.chosen = Read(traits.chosen);
  if (traits.companion == kShared || traits.companion == kGatedShared)
    experts.shared = ReadMlp(family.mlp, width_of(traits.shared_width));
  if (experts.count == 0 || !may_route)
    return std::visit([](auto part) -> FeedForward { return part; }, mlp);
  if (experts.activation != family.mlp.activation.fallback)
    keys_.Refuse(family.mlp.activation.key,
                 "npuc has this family's experts only with their usual activation");
  if (traits.companion == kOwnNorms) return MlpAndExperts{std::get<GatedMlp>(mlp), experts};
  return experts;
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
    if (!doubles || !layer.attention()->kv_source_layer) continue;
    FeedForward& part = layer.feed_forward->part;
    auto* both = std::get_if<MlpAndExperts>(&part);
    (both ? both->mlp : std::get<GatedMlp>(part)).width *= 2;
  }
  return CheckParts(decoder);
}

void SettingReader::ReadScales(Decoder& decoder, bool has_output_norms) const {
  const NormTraits& norms = decoder.family->norms;
  const double own_epsilon = Read(norms.output_epsilon);
  if (has_output_norms) decoder.output_epsilon = own_epsilon > 0 ? own_epsilon : decoder.epsilon;
  decoder.normalizes_embedding = norms.normalizes_embedding;
  const ScaleTraits& scales = decoder.family->scales;
  decoder.embedding_multiplier = Read(scales.embedding_multiplier);
  if (scales.embedding_scale == ScaleTraits::EmbeddingScale::kSqrtOfHiddenSize)
    decoder.embedding_multiplier *= std::sqrt(decoder.sizes.hidden);
  decoder.residual_multiplier = Read(scales.residual_multiplier);
  decoder.logit_divisor = Read(scales.logit_divisor) / Read(scales.logit_multiplier);
  decoder.logit_cap = ReadCap(scales.logit_cap);
}

}  // namespace npuc
