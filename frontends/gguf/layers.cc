#include "frontends/gguf/layers.h"

#include <cmath>

#include "frontends/decoder/settings.h"
#include "frontends/gguf/settings.h"

namespace npuc {
namespace {

// The sliding window that llama.cpp would apply. 0 for none.
int64_t ReadWindow(const Keys& keys, const Decoder& decoder, std::vector<std::string>& warnings) {
  const Family& family = *decoder.family;
  const int64_t window = keys.Integer("attention.sliding_window", family.gguf.default_window);
  if (window <= 0) return 0;
  if (family.windows.pattern == WindowTraits::Pattern::kAllButEveryNth ||
      family.windows.pattern == WindowTraits::Pattern::kAllButEveryNthFromEnd)
    return std::min(window, decoder.sizes.context);
  if (window < decoder.sizes.context) {
    warnings.push_back(
        StrCat("the file states a window of ", window,
               ", which llama.cpp does not apply to this architecture, and neither does npuc"));
  }
  return 0;
}

class LayersReader {
 public:
  LayersReader(const GgufFile& file, const Decoder& decoder, int64_t window)
      : file_(file),
        keys_(SettingsOf(file)),
        settings_(SettingReader::OfGguf(keys_)),
        decoder_(decoder),
        family_(*decoder.family),
        sizes_(decoder.sizes),
        window_(window) {}

  Decoder::Layer Read(int64_t layer) const {
    const int64_t width = SizeAt(file_, "feed_forward_length", layer, sizes_.intermediate);
    const int64_t kv_heads = SizeAt(file_, "attention.head_count_kv", layer, sizes_.heads);
    const bool has_mixer = !family_.has_single_blocks || width == 0;
    Decoder::Layer result;
    if (has_mixer) result.mixer = {ReadMixer(layer, kv_heads)};
    if (has_mixer && family_.has_single_blocks) return result;
    if (width == 0) keys_.Refuse("feed_forward_length", "every layer needs an MLP");
    const bool may_route = family_.has_single_blocks
                               ? HasTensor(Role::kRouter, layer)
                               : layer >= settings_.ReadCount(family_.experts.dense_layers);
    result.feed_forward = {settings_.ReadFeedForward(family_, width, may_route)};
    return result;
  }

 private:
  bool HasTensor(Role role, int64_t layer) const {
    return file_.tensors.Find(StrCat("blk.", layer, ".", NamesOf(role).gguf, ".weight"));
  }

  Mixer ReadMixer(int64_t layer, int64_t kv_heads) const {
    if (family_.other_mixer == OtherMixer::kMamba && kv_heads == 0) {
      const int64_t heads = keys_.Size("ssm.time_step_rank");
      return Mamba{.taps = keys_.Size("ssm.conv_kernel"),
                   .heads = heads,
                   .head_size = keys_.Size("ssm.inner_size") / heads,
                   .groups = keys_.Size("ssm.group_count"),
                   .state_size = keys_.Size("ssm.state_size")};
    }
    if (family_.other_mixer == OtherMixer::kShortConvolution && kv_heads == 0)
      return ShortConvolution{keys_.Size("shortconv.l_cache")};
    if (family_.other_mixer == OtherMixer::kDeltaRule &&
        (layer + 1) % keys_.Size("full_attention_interval", 4) != 0) {
      const int64_t heads = keys_.Size("ssm.time_step_rank");
      return DeltaRule{.taps = keys_.Size("ssm.conv_kernel"),
                       .key_heads = keys_.Size("ssm.group_count"),
                       .key_size = keys_.Size("ssm.state_size"),
                       .value_heads = heads,
                       .value_size = keys_.Size("ssm.inner_size") / heads,
                       .tiles_key_heads = keys_.Flag("ssm.v_head_reordered", true)};
    }
    if (kv_heads == 0)
      keys_.Refuse("attention.head_count_kv",
                   "npuc has no layer without attention in this architecture");
    if (SizeAt(file_, "attention.head_count", layer) != sizes_.heads)
      keys_.Refuse("attention.head_count", "npuc needs the same positive size in every layer");
    return ReadAttention(layer, kv_heads);
  }

  bool Slides(int64_t layer) const {
    const std::span<const double> flags = PerLayer(file_, "attention.sliding_window_pattern");
    return window_ > 0 && (flags.empty() ? (layer + 1) % settings_.Read(family_.windows.period) != 0
                                         : flags[layer] != 0);
  }

  SelfAttention ReadAttention(int64_t layer, int64_t kv_heads) const {
    const AttentionTraits& traits = family_.attention;
    const bool slides = Slides(layer);
    const int64_t head_size =
        slides ? keys_.Size("attention.key_length_swa", sizes_.head_size) : sizes_.head_size;
    const int64_t query_scalar = sizes_.layers == family_.gguf.depth_with_hidden_query_scalar
                                     ? sizes_.hidden / sizes_.heads
                                     : head_size;
    Setting<double> scale = traits.scale;
    scale.fallback = traits.is_scaled.fallback ? 1 / std::sqrt(query_scalar) : 1;
    const int64_t period = family_.rope.unrotated_period.fallback;
    const bool rotates = !decoder_.ropes.empty() && (period == 0 || (layer + 1) % period != 0) &&
                         (slides || !family_.rope.rotates_only_windows);
    const bool may_lack_values = !traits.global_values_are_keys.key.empty();
    return {.kv_heads = kv_heads,
            .head_size = head_size,
            .scale = settings_.Read(scale),
            .score_cap = settings_.ReadCap(traits.score_cap),
            .window = slides ? window_ : 0,
            .rope = rotates ? std::optional(slides && family_.rope.default_local_base ? 1 : 0)
                            : std::nullopt,
            .norms = traits.norms,
            .normalizes_values = traits.normalizes_values,
            .values_are_keys = may_lack_values && !HasTensor(Role::kValue, layer),
            .gate_kind = traits.is_gated.key.empty() || HasTensor(Role::kAttentionGate, layer)
                             ? traits.gate
                             : AttentionGate::kNone};
  }

  const GgufFile& file_;
  Keys keys_;
  SettingReader settings_;
  const Decoder& decoder_;
  const Family& family_;
  const DecoderSizes& sizes_;
  int64_t window_;
};

}  // namespace

void ReadLayers(const GgufFile& file, Decoder& decoder, std::vector<std::string>& warnings) {
  const LayersReader reader(file, decoder, ReadWindow(SettingsOf(file), decoder, warnings));
  for (int64_t layer = 0; layer < decoder.sizes.layers && file.metadata.status().ok(); ++layer)
    decoder.layers.push_back(reader.Read(layer));
}

}  // namespace npuc
