#include "frontends/checkpoint/config_layers.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "frontends/checkpoint/config_heads.h"
#include "frontends/decoder/settings.h"
#include "ir/attributes.h"
#include "support/json.h"

namespace npuc {
namespace {

enum class Kind : uint8_t { kFull, kSliding, kOther, kOnlyMlp, kOnlyExperts };

// Mamba's bounds on a step. transformers 5 writes an infinite one as {"__float__": "Infinity"}.
void ReadStepLimits(const Keys& config, Mamba& mamba) {
  const char* key = config.Has("mamba_dt_limit") ? "mamba_dt_limit" : "time_step_limit";
  if (!config.Has(key)) return;
  const Json& limits = config.json().at(key);
  if (!limits.is_array() || limits.size() != 2 || !limits[0].is_number())
    return config.Refuse(key, "it must hold the least step and the largest");
  mamba.least_step = limits[0].get<float>();
  if (limits[1].is_number()) mamba.most_step = limits[1].get<float>();
}

class LayersReader {
 public:
  LayersReader(const Keys& config, const Decoder& decoder)
      : config_(config),
        settings_(SettingReader::OfConfig(config)),
        decoder_(decoder),
        family_(*decoder.family),
        sizes_(decoder.sizes),
        types_(LayerTypesOf(config)) {
    if (!types_.empty() && std::ssize(types_) != sizes_.layers)
      config_.Refuse("layer_types",
                     StrCat("it must have an entry for each of the ", sizes_.layers, " layers"));
    if (!family_.rope.unrotated_period.key.empty()) rotates_ = config.Integers("no_rope_layers");
    if (family_.rope.rotates_only_windows && config.Has(kBasesKey)) {
      for (const Json& base : config.json().at(kBasesKey)) rotates_.push_back(base != 0 ? 1 : 0);
    }
    if (!rotates_.empty() && std::ssize(rotates_) < sizes_.layers)
      config_.Refuse(family_.rope.rotates_only_windows ? kBasesKey : "no_rope_layers",
                     "it must have an entry for each layer");
    if (family_.other_mixer == OtherMixer::kShortConvolution && config.Has("full_attn_idxs"))
      attending_ = config.Integers("full_attn_idxs");
    if (family_.experts.may_skip_layers) dense_ = config.Integers("mlp_only_layers");
    if (settings_.Read(family_.attention.has_cross_attention))
      config.Refuse(family_.attention.has_cross_attention.key, "npuc has no cross attention");
  }

  Decoder::Layer Read(int64_t layer) const {
    const Kind kind = KindOf(layer);
    Decoder::Layer result;
    if (kind <= Kind::kOther)
      result.mixer = {kind != Kind::kOther ? ReadAttention(layer, kind == Kind::kSliding)
                                           : ReadOtherMixer()};
    if (kind > Kind::kOther || !family_.has_single_blocks) {
      result.feed_forward = {settings_.ReadFeedForward(family_, sizes_.intermediate,
                                                       kind != Kind::kOnlyMlp && MayRoute(layer))};
    }
    return result;
  }

 private:
  static constexpr const char* kBasesKey = "layer_rope_theta";

  bool Rotates(int64_t layer) const {
    const int64_t period = settings_.Read(family_.rope.unrotated_period);
    if (decoder_.ropes.empty()) return false;
    if (layer < std::ssize(rotates_)) return rotates_[layer] != 0;
    if (family_.rope.rotates_only_windows) return DefaultKindOf(layer) == Kind::kSliding;
    return period == 0 || (layer + 1) % period != 0;
  }

  // For a config.json with no layer_types.
  Kind DefaultKindOf(int64_t layer) const {
    if (family_.other_mixer == OtherMixer::kDeltaRule)
      return (layer + 1) % config_.Size("full_attention_interval", 4) == 0 ? Kind::kFull
                                                                           : Kind::kOther;
    if (attending_) return std::ranges::count(*attending_, layer) > 0 ? Kind::kFull : Kind::kOther;
    if (family_.other_mixer == OtherMixer::kMamba ||
        (family_.other_mixer != OtherMixer::kNone && family_.windows.enabled.fallback))
      config_.Refuse("layer_types", "this family needs it");
    using enum WindowTraits::Pattern;
    const WindowTraits::Pattern pattern = family_.windows.pattern;
    const int64_t count = pattern == kAllButEveryNthFromEnd ? sizes_.layers - 1 - layer : layer + 1;
    const bool slides =
        pattern == kFromLayerOn ? layer >= config_.Integer("max_window_layers", 28)
        : pattern == kUnrotated
            ? !Rotates(layer)
            : pattern == kAll || count % settings_.Read(family_.windows.period) != 0;
    return slides ? Kind::kSliding : Kind::kFull;
  }

  Kind KindOf(int64_t layer) const {
    if (family_.windows.spares_last_layer && layer + 1 == sizes_.layers) return Kind::kFull;
    if (types_.empty()) return DefaultKindOf(layer);
    const std::string& type = types_[layer];
    const OtherMixer other = family_.other_mixer;
    const std::tuple<std::string_view, Kind, bool> known[] = {
        {"full_attention", Kind::kFull, true},
        {"attention", Kind::kFull, true},
        {"sliding_attention", Kind::kSliding,
         other == OtherMixer::kNone || family_.windows.enabled.fallback},
        {"conv", Kind::kOther, other == OtherMixer::kShortConvolution},
        {"linear_attention", Kind::kOther,
         other == OtherMixer::kDeltaRule || other == OtherMixer::kMamba},
        {"mamba", Kind::kOther, other == OtherMixer::kMamba},
        {"mlp", Kind::kOnlyMlp, family_.has_single_blocks},
        {"moe", Kind::kOnlyExperts, family_.has_single_blocks}};
    std::vector<std::string_view> allowed;
    for (const auto& [name, kind, is_in_family] : known) {
      if (is_in_family && type == name) return kind;
      if (is_in_family && name != "attention") allowed.push_back(name);
    }
    config_.Refuse("layer_types", StrCat("in this family npuc has no '", type, "', only ",
                                         absl::StrJoin(allowed, " or ")));
    return Kind::kFull;
  }

  double ReadScale(int64_t layer, int64_t head_size) const {
    const AttentionTraits& traits = family_.attention;
    double scale = settings_.Read(traits.is_scaled) ? settings_.Read(traits.scale) : 1;
    if (scale == 0) {
      const double scalar = settings_.Read(traits.query_scalar);
      scale = 1 / std::sqrt(scalar > 0 ? scalar : static_cast<double>(head_size));
    }
    return settings_.Read(traits.divides_by_depth) ? scale / static_cast<double>(layer + 1) : scale;
  }

  SelfAttention ReadAttention(int64_t layer, bool slides) const {
    const AttentionTraits& traits = family_.attention;
    const bool has_window =
        !config_.IsNull("sliding_window") && settings_.Read(family_.windows.enabled);
    const int64_t window = has_window ? config_.Size("sliding_window", family_.defaults.window) : 0;
    const KvHeads heads = KvHeadsOf(config_, decoder_, layer, slides);
    const bool values_are_keys = settings_.Read(traits.global_values_are_keys) && !slides;
    return {.kv_heads = heads.count,
            .head_size = heads.size,
            .scale = ReadScale(layer, heads.size),
            .score_cap = settings_.ReadCap(traits.score_cap),
            .window = slides ? window : 0,
            .rope = Rotates(layer)
                        ? std::optional(slides && family_.rope.default_local_base ? 1 : 0)
                        : std::nullopt,
            .norms = traits.norms,
            .normalizes_values = traits.normalizes_values,
            .values_are_keys = values_are_keys,
            .gate_kind = settings_.Read(traits.is_gated) ? traits.gate : AttentionGate::kNone};
  }

  Mixer ReadOtherMixer() const {
    if (family_.other_mixer == OtherMixer::kShortConvolution)
      return ShortConvolution{config_.Size("conv_L_cache", family_.defaults.taps)};
    if (family_.other_mixer == OtherMixer::kMamba) return ReadMamba();
    return DeltaRule{.taps = config_.Size("linear_conv_kernel_dim", 4),
                     .key_heads = config_.Size("linear_num_key_heads", 16),
                     .key_size = config_.Size("linear_key_head_dim", 128),
                     .value_heads = config_.Size("linear_num_value_heads", 32),
                     .value_size = config_.Size("linear_value_head_dim", 128)};
  }

  Mamba ReadMamba() const {
    const MambaTraits& traits = family_.mamba;
    Mamba mamba{.taps = config_.Size("mamba_d_conv", settings_.Read(traits.taps)),
                .heads = settings_.Read(traits.heads),
                .head_size = settings_.Read(traits.head_size),
                .groups = config_.Size("mamba_n_groups", settings_.Read(traits.groups)),
                .state_size = settings_.Read(traits.state_size)};
    if (mamba.head_size == 0)
      mamba.head_size = settings_.Read(traits.expansion) * sizes_.hidden / mamba.heads;
    const Setting<Activation> activation = {family_.mlp.has_gate ? "hidden_act"
                                                                 : "mamba_hidden_act"};
    if (settings_.Read(activation) != Activation::kSilu)
      config_.Refuse(activation.key, "npuc has Mamba only with SiLU");
    ReadStepLimits(config_, mamba);
    return mamba;
  }

  bool MayRoute(int64_t layer) const {
    const bool is_skipped = family_.experts.may_skip_layers &&
                            ((layer + 1) % config_.Size("decoder_sparse_step", 1) != 0 ||
                             std::ranges::count(dense_, layer) > 0);
    return layer >= settings_.ReadCount(family_.experts.dense_layers) && !is_skipped;
  }

  const Keys& config_;
  SettingReader settings_;
  const Decoder& decoder_;
  const Family& family_;
  const DecoderSizes& sizes_;
  std::vector<std::string> types_;

  // Each is a list of config.json, and empty or unset if that lacks the list.
  Ints rotates_;
  std::optional<Ints> attending_;
  Ints dense_;
};

}  // namespace

std::vector<std::string> LayerTypesOf(const Keys& config) {
  const std::string pattern = config.Text("hybrid_override_pattern", "");
  for (const char* key : {"layer_types", "layers_block_type"}) {
    if (config.Has(key)) return config.Texts(key);
  }
  // Nemotron's first files have a letter for each layer.
  std::vector<std::string> types;
  for (const char letter : pattern) {
    types.push_back(letter == 'M'   ? "mamba"
                    : letter == '*' ? "attention"
                    : letter == '-' ? "mlp"
                    : letter == 'E' ? "moe"
                                    : std::string(1, letter));
  }
  return types;
}

void ReadLayers(const Keys& config, Decoder& decoder) {
  const LayersReader reader(config, decoder);
  for (int64_t layer = 0; layer < decoder.sizes.layers && config.status().ok(); ++layer)
    decoder.layers.push_back(reader.Read(layer));
}

}  // namespace npuc
