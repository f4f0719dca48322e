#include "frontends/checkpoint/config_heads.h"

#include <absl/strings/str_format.h>

#include "frontends/decoder/settings.h"

namespace npuc {
namespace {

// From 5.15 on, transformers writes this in place of global_head_dim and its kin, and prefers it.
constexpr std::string_view kPerLayer = "per_layer_config";

bool StatesEachLayer(const Keys& config, const Family& family) {
  return !family.attention.global_head_size.key.empty() && config.Has(kPerLayer);
}

// The settings in which the layer differs from the model. Their keys are padded with zeros.
Keys OverridesOf(const Keys& config, int64_t layer) {
  const Keys all = config.Child(kPerLayer);
  for (int digits = 5; digits > 1; --digits) {
    if (const std::string key = absl::StrFormat("%0*d", digits, layer); all.Has(key))
      return all.Child(key);
  }
  return all.Child(StrCat(layer));
}

}  // namespace

int64_t GlobalHeadSize(const Keys& config, const Decoder& decoder) {
  const DecoderSizes& sizes = decoder.sizes;
  // The last layer never has a window.
  if (StatesEachLayer(config, *decoder.family))
    return OverridesOf(config, sizes.layers - 1).Size("head_dim", sizes.head_size);
  const int64_t stated =
      SettingReader::OfConfig(config).Read(decoder.family->attention.global_head_size);
  return stated > 0 ? stated : sizes.head_size;
}

KvHeads KvHeadsOf(const Keys& config, const Decoder& decoder, int64_t layer, bool slides) {
  const DecoderSizes& sizes = decoder.sizes;
  const Family& family = *decoder.family;
  KvHeads heads{sizes.kv_heads, slides ? sizes.head_size : GlobalHeadSize(config, decoder)};
  const Keys own = OverridesOf(config, layer);
  if (StatesEachLayer(config, family)) {
    heads.count = own.Size("num_key_value_heads", heads.count);
    if (own.Size("head_dim", sizes.head_size) != heads.size)
      own.Refuse("head_dim", StrCat("the other layers of its kind have ", heads.size));
  } else if (!slides &&
             SettingReader::OfConfig(config).Read(family.attention.global_values_are_keys)) {
    heads.count = config.Size("num_global_key_value_heads", heads.count);
  }
  for (const std::string& key : own.Unread()) {
    if (own.Shown(key) != config.Shown(key))
      own.Refuse(key, "npuc needs the same value in every layer of this family");
  }
  return heads;
}

}  // namespace npuc
