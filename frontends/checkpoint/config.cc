#include "frontends/checkpoint/config.h"

#include <algorithm>
#include <cmath>

#include "frontends/decoder/settings.h"

namespace npuc {
namespace {

constexpr std::string_view kSliding = "sliding_attention";
constexpr std::string_view kFull = "full_attention";

// Whether the layer has the sliding window, for a config.json with no layer_types.
bool SlidesByDefault(const Keys& config, const WindowTraits& windows, int64_t layer) {
  using enum WindowTraits::Pattern;
  if (windows.pattern == kFromLayerOn) return layer >= config.Integer("max_window_layers", 28);
  if (windows.pattern == kAll) return true;
  return (layer + 1) % SettingReader::OfConfig(config).Read(windows.period) != 0;
}

// The settings that the attention of every layer shares.
SelfAttention ReadAttention(const Keys& config, const AttentionTraits& traits, int64_t head_size) {
  const auto settings = SettingReader::OfConfig(config);
  if (settings.Read(traits.has_cross_attention))
    config.Refuse(traits.has_cross_attention.key, "npuc has no cross attention");
  double scale = settings.Read(traits.is_scaled) ? settings.Read(traits.scale) : 1;
  if (scale == 0) {
    const double scalar = settings.Read(traits.query_scalar);
    scale = 1 / std::sqrt(scalar > 0 ? scalar : static_cast<double>(head_size));
  }
  return {.scale = scale, .score_cap = settings.ReadCap(traits.score_cap)};
}

// Gives each layer its parts, without their tensors.
void ReadLayers(const Keys& config, Decoder& decoder) {
  const Family& family = *decoder.family;
  const auto settings = SettingReader::OfConfig(config);
  const FeedForward mlp = settings.ReadMlp(family.mlp);
  SelfAttention attention = ReadAttention(config, family.attention, decoder.sizes.head_size);
  const double scale = attention.scale;
  const bool divides_by_depth = settings.Read(family.attention.divides_by_depth);
  const bool has_window = !config.IsNull("sliding_window") && settings.Read(family.windows.enabled);
  const int64_t window = has_window ? config.Size("sliding_window", family.defaults.window) : 0;
  const std::vector<std::string> types = config.Texts("layer_types");
  const auto is_known = [](const std::string& type) { return type == kSliding || type == kFull; };
  if (!types.empty() &&
      (std::ssize(types) != decoder.sizes.layers || !std::ranges::all_of(types, is_known))) {
    return config.Refuse("layer_types",
                         "it must say sliding_attention or full_attention for each layer");
  }
  for (int64_t index = 0; index < decoder.sizes.layers; ++index) {
    const bool slides =
        types.empty() ? SlidesByDefault(config, family.windows, index) : types[index] == kSliding;
    if (divides_by_depth) attention.scale = scale / static_cast<double>(index + 1);
    attention.window = slides ? window : 0;
    attention.rope = slides && family.rope.default_local_base ? 1 : 0;
    decoder.layers.push_back({.mixer = {attention}, .feed_forward = {mlp}});
  }
}

// Reads one RoPE. `own` is the object with its parameters; older files keep some of them in
// `config`.
class RopeReader {
 public:
  RopeReader(const Keys& config, Keys own, const Decoder& decoder)
      : config_(config),
        own_(std::move(own)),
        traits_(decoder.family->rope),
        sizes_(decoder.sizes) {}

  Rope Read(double default_base) const {
    const double base = own_.Positive("rope_theta", default_base);
    Rope rope = Rope::Plain(base, RotatedElements());
    const bool has_older_key = own_.Has("type");
    const std::string_view key = own_.Has("rope_type") || !has_older_key ? "rope_type" : "type";
    const std::string type = own_.Text(key, "default");
    if (type == "linear") {
      rope.Divide(own_.Positive("factor"));
    } else if (type == "llama3") {
      rope.StretchAsLlama3(own_.Positive("factor"), own_.Positive("low_freq_factor"),
                           own_.Positive("high_freq_factor"), Original());
    } else if (type == "longrope" || std::ranges::count(traits_.longrope_aliases, type) > 0) {
      ReadLongRope(rope);
    } else if (type == "yarn") {
      ReadYarn(rope, base);
    } else if (type == "dynamic") {
      // Its factor acts only beyond max_position_embeddings, where a bundle ends.
      own_.Positive("factor");
    } else if (type != "default") {
      own_.Refuse(key, "npuc has only default, linear, dynamic, llama3, yarn and longrope");
    }
    return rope;
  }

 private:
  int64_t RotatedElements() const {
    constexpr std::string_view kKey = "partial_rotary_factor";
    const Keys& place = own_.Has(kKey) ? own_ : config_;
    const double share = place.Positive(kKey, 1);
    const auto rotated =
        static_cast<int64_t>(static_cast<double>(sizes_.head_size) * std::min(share, 1.0));
    if (share == 1 || (traits_.may_rotate_in_part && share < 1 && rotated > 0 && rotated % 2 == 0))
      return rotated;
    place.Refuse(kKey, traits_.may_rotate_in_part ? "it must leave whole pairs of a head"
                                                  : "this family rotates whole heads");
    return sizes_.head_size;
  }

  // The context length that the model had before its RoPE was stretched.
  double Original() const {
    constexpr std::string_view kKey = "original_max_position_embeddings";
    return static_cast<double>(config_.Size(kKey, own_.Size(kKey, sizes_.context)));
  }

  double Factor() const {
    return own_.Positive("factor", static_cast<double>(sizes_.context) / Original());
  }

  void ReadYarn(Rope& rope, double base) const {
    rope.StretchAsYarn({Factor(), base, Original(), own_.Positive("beta_fast", 32),
                        own_.Positive("beta_slow", 1), own_.Flag("truncate", true)});
    const bool is_weighted = own_.Has("mscale") && own_.Has("mscale_all_dim");
    rope.scale =
        own_.Positive("attention_factor",
                      is_weighted ? Rope::YarnScale(Factor(), own_.Positive("mscale")) /
                                        Rope::YarnScale(Factor(), own_.Positive("mscale_all_dim"))
                                  : Rope::YarnScale(Factor()));
  }

  void ReadLongRope(Rope& rope) const {
    const int64_t pairs = std::ssize(rope.frequencies);
    rope.Switch(own_.Positives("short_factor", pairs), own_.Positives("long_factor", pairs),
                static_cast<int64_t>(Original()));
    rope.scale =
        own_.Positive("attention_factor",
                      Factor() <= 1 ? 1 : std::sqrt(1 + std::log(Factor()) / std::log(Original())));
  }

  const Keys& config_;
  Keys own_;
  const RopeTraits& traits_;
  const DecoderSizes& sizes_;
};

// transformers 5 writes rope_parameters; transformers 4 writes rope_scaling and rope_theta.
void ReadRopes(const Keys& config, Decoder& decoder) {
  const RopeTraits& traits = decoder.family->rope;
  const bool has_local_rope = traits.default_local_base.has_value();
  const Keys parameters = config.Child("rope_parameters");
  if (!has_local_rope && (parameters.Has(kFull) || parameters.Has(kSliding))) {
    config.Refuse("rope_parameters", "this family has one rotation for all layers");
  }
  const Keys newer = has_local_rope ? parameters.Child(kFull) : parameters;
  const Keys own = config.IsSet("rope_scaling") ? config.Child("rope_scaling") : newer;
  const double outer = config.Positive("rope_theta", traits.default_base);
  const double base = own.Positive("rope_theta", newer.Positive("rope_theta", outer));
  // transformers merges rope_scaling into rope_parameters only if that has an entry per layer type.
  if (!has_local_rope && base != own.Positive("rope_theta", outer)) {
    config.Refuse("rope_scaling",
                  "that makes transformers ignore rope_parameters and its rope_theta; put the "
                  "scaling into rope_parameters");
  }
  decoder.ropes = {RopeReader(config, own, decoder).Read(base)};
  if (!has_local_rope) return;
  decoder.ropes.push_back(
      RopeReader(config, parameters.Child(kSliding), decoder)
          .Read(config.Positive("rope_local_base_freq", traits.default_local_base)));
}

// Refuses a model that does not generate text from left to right.
void CheckPurpose(const Keys& config) {
  const auto generates = [](const std::string& name) {
    return name.ends_with("ForCausalLM") || name.ends_with("ForConditionalGeneration") ||
           name.ends_with("LMHeadModel");
  };
  const std::vector<std::string> architectures = config.Texts("architectures");
  if (!architectures.empty() && std::ranges::none_of(architectures, generates)) {
    config.Refuse("architectures", "npuc compiles only models that generate text");
  }
  const Keys text = TextConfig(config);
  if (text.IsSet("use_bidirectional_attention"))
    text.Refuse("use_bidirectional_attention", "npuc has only causal attention");
  if (config.IsSet("quantization")) {
    config.Refuse("quantization",
                  "that is MLX's format, which npuc does not read; give the original model, or "
                  "convert this one with mlx_lm.convert --dequantize");
  }
  if (!text.Flag("is_causal", true)) text.Refuse("is_causal", "npuc has only causal attention");
}

}  // namespace

Keys TextConfig(const Keys& config) {
  return config.Has("text_config") ? config.Child("text_config") : config;
}

DecoderSizes ReadSizes(const Keys& config, const Family& family) {
  const ConfigDefaults& defaults = family.defaults;
  const ConfigKeys& keys = family.keys;
  const auto settings = SettingReader::OfConfig(config);
  const auto read = [&](std::string_view key, int64_t fallback) {
    return settings.Read(Setting<int64_t>{.key = key, .fallback = fallback});
  };
  DecoderSizes sizes{.layers = config.Size(keys.layers),
                     .hidden = config.Size(keys.hidden),
                     .heads = config.Size(keys.heads, defaults.heads),
                     .vocabulary = config.Size("vocab_size", defaults.vocabulary),
                     .context = config.Size(keys.context, defaults.context)};
  sizes.intermediate = defaults.mlp_ratio
                           ? read(keys.intermediate, *defaults.mlp_ratio * sizes.hidden)
                           : config.Size(keys.intermediate);
  // Null means as many as there are query heads, whatever the family's default.
  sizes.kv_heads = config.IsNull(keys.kv_heads)
                       ? sizes.heads
                       : read(keys.kv_heads, defaults.kv_heads.value_or(sizes.heads));
  sizes.head_size = read(keys.head_size, defaults.head_size.value_or(sizes.hidden / sizes.heads));
  return sizes;
}

StatusOr<Decoder> ReadSettings(const Keys& whole) {
  const Keys config = TextConfig(whole);
  const std::string type = whole.Text("model_type");
  const Family* family = FindFamily(type, &Family::name);
  if (!family) family = FindFamily(type, &Family::multimodal_name);
  if (!family)
    whole.Refuse("model_type", StrCat("npuc reads only ", FamilyNames(&Family::name),
                                      "; export others to ONNX with Optimum"));
  CheckPurpose(whole);
  if (!family) return config.status();

  Decoder decoder{family, ReadSizes(config, *family)};
  ABSL_RETURN_IF_ERROR(config.status());
  ABSL_RETURN_IF_ERROR(Within(CheckSizes(decoder.sizes), "config.json"));
  decoder.epsilon = config.Positive(family->keys.epsilon, family->norms.default_epsilon);
  SettingReader::OfConfig(config).ReadScales(decoder);
  ReadLayers(config, decoder);
  if (family->positions == Positions::kRotary) ReadRopes(config, decoder);
  ABSL_RETURN_IF_ERROR(config.status());
  return decoder;
}

}  // namespace npuc
