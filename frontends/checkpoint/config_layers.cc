#include "frontends/checkpoint/config_layers.h"

#include <algorithm>
#include <cmath>

#include "frontends/checkpoint/config_heads.h"
#include "frontends/decoder/settings.h"
#include "ir/attributes.h"

namespace npuc {
namespace {

enum class Kind : uint8_t { kFull, kSliding, kOther };

class LayersReader {
 public:
  LayersReader(const Keys& config, const Decoder& decoder)
      : config_(config),
        settings_(SettingReader::OfConfig(config)),
        decoder_(decoder),
        family_(*decoder.family),
        sizes_(decoder.sizes),
        types_(config.Texts("layer_types")),
        experts_(settings_.ReadExperts(family_.experts, sizes_.intermediate)) {
    if (!types_.empty() && std::ssize(types_) != sizes_.layers)
      config_.Refuse("layer_types",
                     StrCat("it must have an entry for each of the ", sizes_.layers, " layers"));
    if (!family_.rope.unrotated_period.key.empty()) rotates_ = config.Integers("no_rope_layers");
    if (!rotates_.empty() && std::ssize(rotates_) < sizes_.layers)
      config_.Refuse("no_rope_layers", "it must have an entry for each layer");
    if (family_.other_mixer == OtherMixer::kShortConvolution && config.Has("full_attn_idxs"))
      attending_ = config.Integers("full_attn_idxs");
    if (family_.experts.may_skip_layers) dense_ = config.Integers("mlp_only_layers");
    if (settings_.Read(family_.attention.has_cross_attention))
      config.Refuse(family_.attention.has_cross_attention.key, "npuc has no cross attention");
  }

  Decoder::Layer Read(int64_t layer) const {
    const Kind kind = KindOf(layer);
    const Mixer mixer =
        kind != Kind::kOther ? ReadAttention(layer, kind == Kind::kSliding) : ReadOtherMixer();
    return {.mixer = {mixer}, .feed_forward = {ReadFeedForward(layer)}};
  }

 private:
  bool Rotates(int64_t layer) const {
    const int64_t period = settings_.Read(family_.rope.unrotated_period);
    if (decoder_.ropes.empty()) return false;
    return rotates_.empty() ? period == 0 || (layer + 1) % period != 0 : rotates_[layer] != 0;
  }

  // For a config.json with no layer_types.
  Kind DefaultKindOf(int64_t layer) const {
    if (family_.other_mixer == OtherMixer::kDeltaRule)
      return (layer + 1) % config_.Size("full_attention_interval", 4) == 0 ? Kind::kFull
                                                                           : Kind::kOther;
    if (attending_) return std::ranges::count(*attending_, layer) > 0 ? Kind::kFull : Kind::kOther;
    using enum WindowTraits::Pattern;
    const WindowTraits::Pattern pattern = family_.windows.pattern;
    const bool slides =
        pattern == kFromLayerOn ? layer >= config_.Integer("max_window_layers", 28)
        : pattern == kUnrotated
            ? !Rotates(layer)
            : pattern == kAll || (layer + 1) % settings_.Read(family_.windows.period) != 0;
    return slides ? Kind::kSliding : Kind::kFull;
  }

  Kind KindOf(int64_t layer) const {
    if (family_.windows.spares_last_layer && layer + 1 == sizes_.layers) return Kind::kFull;
    if (types_.empty()) return DefaultKindOf(layer);
    const std::string& type = types_[layer];
    const std::string_view other =
        family_.other_mixer == OtherMixer::kDeltaRule          ? "linear_attention"
        : family_.other_mixer == OtherMixer::kShortConvolution ? "conv"
                                                               : "sliding_attention";
    if (type == other)
      return family_.other_mixer == OtherMixer::kNone ? Kind::kSliding : Kind::kOther;
    if (type != "full_attention" && type != "attention")
      config_.Refuse("layer_types", StrCat("in this family npuc has no '", type, "', only ", other,
                                           " or full_attention"));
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
            .values_are_keys = values_are_keys};
  }

  Mixer ReadOtherMixer() const {
    if (family_.other_mixer == OtherMixer::kShortConvolution)
      return ShortConvolution{config_.Size("conv_L_cache", 3)};
    return DeltaRule{.taps = config_.Size("linear_conv_kernel_dim", 4),
                     .key_heads = config_.Size("linear_num_key_heads", 16),
                     .key_size = config_.Size("linear_key_head_dim", 128),
                     .value_heads = config_.Size("linear_num_value_heads", 32),
                     .value_size = config_.Size("linear_value_head_dim", 128)};
  }

  FeedForward ReadFeedForward(int64_t layer) const {
    FeedForward mlp = settings_.ReadMlp(family_.mlp, sizes_.intermediate);
    const bool is_skipped = family_.experts.may_skip_layers &&
                            ((layer + 1) % config_.Size("decoder_sparse_step", 1) != 0 ||
                             std::ranges::count(dense_, layer) > 0);
    if (!experts_ || is_skipped) return mlp;
    if (std::get<GatedMlp>(mlp).activation != Activation::kSilu)
      config_.Refuse(family_.mlp.activation.key, "npuc has only experts with SiLU");
    return *experts_;
  }

  const Keys& config_;
  SettingReader settings_;
  const Decoder& decoder_;
  const Family& family_;
  const DecoderSizes& sizes_;
  std::vector<std::string> types_;
  std::optional<Experts> experts_;
  // Each is a list of config.json, and empty or unset if that lacks the list.
  Ints rotates_;
  std::optional<Ints> attending_;
  Ints dense_;
};

}  // namespace

void ReadLayers(const Keys& config, Decoder& decoder) {
  const LayersReader reader(config, decoder);
  for (int64_t layer = 0; layer < decoder.sizes.layers && config.status().ok(); ++layer)
    decoder.layers.push_back(reader.Read(layer));
}

}  // namespace npuc
