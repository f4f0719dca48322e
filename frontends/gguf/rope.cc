#include "frontends/gguf/rope.h"

#include <cmath>

namespace npuc {
namespace {

bool IsZero(const Keys& keys, std::string_view key) {
  return !keys.Has(key) || keys.Shown(key) == "0.0";
}

// YaRN's factor on cosines and sines, as transformers has it for the file's source.
double ReadYarnScale(const Keys& scaling, double factor) {
  double scale = Rope::YarnScale(factor);
  if (!IsZero(scaling, "yarn_log_multiplier"))
    scale /= Rope::YarnScale(factor, scaling.Positive("yarn_log_multiplier"));
  // The converter writes config.json's attention_factor here, which replaces the scale. But it also
  // writes attn_factor here, which transformers ignores, and which models set to cancel the scale.
  const double stated = scaling.Positive("yarn_attn_factor", scale);
  return std::abs(stated * scale - 1) < 1e-5 ? scale : stated;
}

}  // namespace

void ReadGgufRopes(const Keys& keys, Decoder& decoder) {
  const int64_t head_size = decoder.sizes.head_size;
  const int64_t rotated = keys.Size("rope.dimension_count", head_size);
  if (rotated > head_size || rotated % 2 != 0)
    return keys.Refuse("rope.dimension_count", "it must be whole pairs of a head");
  const double base = keys.Positive("rope.freq_base", 1e4);
  Rope rope = Rope::Plain(base, rotated);
  const Keys scaling = keys.Prefixed("rope.scaling.");
  const std::string type = scaling.Text("type", "linear");
  const double factor = scaling.Positive("factor", keys.Positive("rope.scale_linear", 1));
  rope.scale = scaling.Positive("attn_factor", 1);
  if (type == "linear") {
    rope.Divide(factor);
  } else if (type == "yarn") {
    const auto original =
        static_cast<double>(scaling.Size("original_context_length", decoder.sizes.context));
    rope.StretchAsYarn({factor, base, original, scaling.Positive("yarn_beta_fast", 32),
                        scaling.Positive("yarn_beta_slow", 1),
                        scaling.Flag("yarn_truncate", true)});
    rope.scale *= ReadYarnScale(scaling, factor);
    if (scaling.Positive("yarn_ext_factor", 1) != 1)
      scaling.Refuse("yarn_ext_factor", "npuc has only YaRN's usual blend, which is 1");
  } else if (type != "none" && type != "longrope") {
    scaling.Refuse("type", "npuc has only linear, yarn and longrope");
  }
  if (decoder.family->positions != Positions::kRotary ||
      (decoder.family->gguf.finetuned_switches_rope && !scaling.Flag("finetuned", true)))
    return;
  decoder.ropes = {std::move(rope)};
  if (decoder.family->rope.grows_queries && !IsZero(keys, "attention.temperature_scale")) {
    decoder.query_growth =
        Decoder::QueryGrowth{keys.Positive("attention.temperature_scale"),
                             scaling.Size("original_context_length", decoder.sizes.context)};
  }
  // Where only the layers with a window rotate, their base is the one.
  if (decoder.family->rope.rotates_only_windows &&
      keys.Positive("rope.freq_base_swa", base) != base)
    decoder.ropes = {Rope::Plain(keys.Positive("rope.freq_base_swa"), rotated)};
  if (const std::optional<double> local = decoder.family->rope.default_local_base) {
    const int64_t local_size = keys.Size("attention.key_length_swa", head_size);
    const int64_t local_rotated =
        keys.Size("rope.dimension_count_swa", local_size == head_size ? rotated : local_size);
    if (local_rotated > local_size || local_rotated % 2 != 0)
      return keys.Refuse("rope.dimension_count_swa", "it must be whole pairs of a head");
    decoder.ropes.push_back(Rope::Plain(keys.Positive("rope.freq_base_swa", local), local_rotated));
  }
}

}  // namespace npuc
