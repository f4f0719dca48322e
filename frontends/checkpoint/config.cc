#include "frontends/checkpoint/config.h"

#include <algorithm>

#include "frontends/checkpoint/config_layers.h"
#include "frontends/checkpoint/config_rope.h"
#include "frontends/decoder/settings.h"
#include "support/json.h"
#include "support/paths.h"

namespace npuc {
namespace {

// LFM2 states a width from which the true one follows.
int64_t AdjustedWidth(const Keys& config) {
  const int64_t stated = config.Size("block_ff_dim", config.Size("intermediate_size", 12288));
  if (!config.Flag("block_auto_adjust_ff_dim", true)) return stated;
  const int64_t cut = std::max<int64_t>(2 * stated / 3, 1);
  if (config.IsNull("block_ffn_dim_multiplier")) return cut;
  const double scaled = config.Positive("block_ffn_dim_multiplier", 1) * static_cast<double>(cut);
  return RoundUp(static_cast<int64_t>(std::clamp(scaled, 1.0, 0x1p24)),
                 config.Size("block_multiple_of", 256));
}

const Family* FamilyOf(const Keys& whole) {
  const std::string type = whole.Text("model_type");
  const Family* wrapped = FindFamily(type, &Family::multimodal_name);
  if (!wrapped) return FindFamily(type, &Family::name);
  const std::string inner =
      whole.Has("text_config") ? TextConfig(whole).Text("model_type", "") : "";
  const Family* named = FindFamily(inner, &Family::name);
  return named ? named : wrapped;
}

bool Rotates(const Keys& config, const Family& family) {
  const std::string_view key = family.rope.switch_key;
  return family.positions == Positions::kRotary && (key.empty() || config.Text(key, "") == "rope");
}

// Refuses a model that does not generate text from left to right.
void CheckPurpose(const Keys& config) {
  const auto generates = [](const std::string& name) {
    return name.ends_with("ForCausalLM") || name.ends_with("ForConditionalGeneration") ||
           name.ends_with("LMHeadModel");
  };
  const std::vector<std::string> architectures = config.Texts("architectures");
  if (!architectures.empty() && std::ranges::none_of(architectures, generates)) {
    config.Refuse("architectures", "npuc compiles only models that generate, embed or rank text");
  }
  const Keys text = TextConfig(config);
  // "vision" concerns only the tokens of an image.
  if (text.IsSet("use_bidirectional_attention") &&
      text.json().at("use_bidirectional_attention") != "vision")
    text.Refuse("use_bidirectional_attention", "npuc has only causal attention");
  if (!text.Flag("is_causal", true)) text.Refuse("is_causal", "npuc has only causal attention");
}

}  // namespace

Keys TextConfig(const Keys& config) {
  return config.Has("text_config") ? config.Child("text_config") : config;
}

std::string FileNameOf(const Keys& config) {
  return PathText(PathFromText(config.origin()).filename());
}

DecoderSizes ReadSizes(const Keys& config, const Family& family) {
  const ConfigDefaults& defaults = family.defaults;
  const ConfigKeys& keys = family.keys;
  const auto settings = SettingReader::OfConfig(config);
  const auto read = [&](std::string_view key, int64_t fallback) {
    return settings.Read(Setting<int64_t>{.key = key, .fallback = fallback});
  };
  // With single blocks, the list of layers counts, whatever the number says.
  const auto listed = family.has_single_blocks ? std::ssize(LayerTypesOf(config)) : 0;
  DecoderSizes sizes{.layers = listed > 0 ? listed : config.Size(keys.layers),
                     .hidden = config.Size(keys.hidden),
                     .heads = config.Size(keys.heads, defaults.heads),
                     .vocabulary = config.Size("vocab_size", defaults.vocabulary),
                     .context = config.Size(keys.context, defaults.context)};
  sizes.intermediate = family.mlp.adjusts_width ? AdjustedWidth(config)
                       : defaults.mlp_ratio
                           ? read(keys.intermediate, *defaults.mlp_ratio * sizes.hidden)
                           : config.Size(keys.intermediate);
  // Null means as many as there are query heads, whatever the family's default.
  sizes.kv_heads = config.IsNull(keys.kv_heads)
                       ? sizes.heads
                       : read(keys.kv_heads, defaults.kv_heads.value_or(sizes.heads));
  sizes.head_size = read(keys.head_size, defaults.head_size.value_or(sizes.hidden / sizes.heads));
  return sizes;
}

StatusOr<Decoder> ReadSettings(const Keys& whole, Purpose purpose) {
  const Keys config = TextConfig(whole);
  const Family* family = FamilyOf(whole);
  if (!family) {
    std::vector<std::string> known = FamilyNames(&Family::multimodal_name);
    std::ranges::move(FamilyNames(&Family::name), std::back_inserter(known));
    whole.Refuse("model_type", StrCat(DescribeUnknownFamily(whole.Text("model_type"), known),
                                      ", and it may take an ONNX export from Optimum"));
  }
  if (purpose == Purpose::kGenerating) CheckPurpose(whole);
  if (whole.IsSet("quantization")) {
    whole.Refuse("quantization",
                 "that is MLX's format, which npuc does not read; give the original model, or "
                 "convert this one with mlx_lm.convert --dequantize");
  }

  if (!family) return config.status();

  Decoder decoder{family, ReadSizes(config, *family), purpose};
  ABSL_RETURN_IF_ERROR(config.status());
  ABSL_RETURN_IF_ERROR(Within(CheckSizes(decoder.sizes), FileNameOf(config)));
  decoder.epsilon = config.Positive(family->keys.epsilon, family->norms.default_epsilon);
  const auto settings = SettingReader::OfConfig(config);
  settings.ReadScales(decoder, settings.Read(family->norms.has_output_norms));
  if (Rotates(config, *family)) ReadRopes(config, decoder);
  ReadLayers(config, decoder);
  const Status finished = settings.FinishLayers(decoder);
  ABSL_RETURN_IF_ERROR(config.status());
  ABSL_RETURN_IF_ERROR(Within(finished, FileNameOf(config)));
  return decoder;
}

}  // namespace npuc
