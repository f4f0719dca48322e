#include "frontends/checkpoint/config_rope.h"

#include <algorithm>
#include <cmath>

#include "frontends/checkpoint/config_heads.h"
#include "support/json.h"

namespace npuc {
namespace {

constexpr std::string_view kSliding = "sliding_attention";
constexpr std::string_view kFull = "full_attention";

// Reads one RoPE. `own` is the object with its parameters; older files keep some of them in
// `config`.
class RopeReader {
 public:
  RopeReader(const Keys& config, Keys own, const Decoder& decoder, int64_t head_size)
      : config_(config),
        own_(std::move(own)),
        traits_(decoder.family->rope),
        sizes_(decoder.sizes),
        head_size_(head_size) {}

  Rope Read(double default_base) const {
    const double base = own_.Positive("rope_theta", default_base);
    const bool has_older_key = own_.Has("type");
    const std::string_view key = own_.Has("rope_type") || !has_older_key ? "rope_type" : "type";
    const std::string type = own_.Text(key, "default");
    if (type == "proportional" || (type == "default" && traits_.is_always_proportional))
      return ReadProportional(base);
    Rope rope = Rope::Plain(base, RotatedElements());
    if (type == "dynamic" && traits_.takes_alpha && own_.Has("alpha")) {
      const auto size = static_cast<double>(head_size_);
      return Rope::Plain(base * std::pow(own_.Positive("alpha"), size / (size - 2)), head_size_);
    }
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
      own_.Refuse(
          key, "npuc has only default, linear, dynamic, llama3, yarn, longrope and proportional");
    }
    return rope;
  }

 private:
  static constexpr std::string_view kShareKey = "partial_rotary_factor";

  // Pairs span the whole head, and those beyond the share stand still.
  Rope ReadProportional(double base) const {
    Rope rope = Rope::Plain(base, head_size_);
    const double share = std::min(own_.Positive(kShareKey, config_.Positive(kShareKey, 1)), 1.0);
    const auto turning = static_cast<int64_t>(share * static_cast<double>(head_size_) / 2);
    std::fill(rope.frequencies.begin() + turning, rope.frequencies.end(), 0);
    rope.Divide(own_.Positive("factor", 1));
    return rope;
  }

  int64_t RotatedElements() const {
    const double share =
        own_.Positive(kShareKey, config_.Positive(kShareKey, traits_.default_rotated_share));
    const Keys& place = own_.Has(kShareKey) ? own_ : config_;
    const auto rotated =
        static_cast<int64_t>(static_cast<double>(head_size_) * std::min(share, 1.0));
    if (share == 1 || (traits_.may_rotate_in_part && share < 1 && rotated > 0 && rotated % 2 == 0))
      return rotated;
    place.Refuse(kShareKey, traits_.may_rotate_in_part ? "it must leave whole pairs of a head"
                                                       : "this family rotates whole heads");
    return head_size_;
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
  int64_t head_size_;
};

Keys ParametersOf(const Keys& config, const RopeTraits& traits) {
  if (traits.default_parameters.empty() || config.IsSet("rope_parameters") ||
      config.IsSet("rope_scaling"))
    return config.Child("rope_parameters");
  return {Json::parse(traits.default_parameters), "the family's defaults"};
}

}  // namespace

// transformers 5 writes rope_parameters; transformers 4 writes rope_scaling and rope_theta.
void ReadRopes(const Keys& config, Decoder& decoder) {
  const RopeTraits& traits = decoder.family->rope;
  const bool has_local_rope = traits.default_local_base.has_value();
  const Keys parameters = ParametersOf(config, traits);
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
  decoder.ropes = {RopeReader(config, own, decoder, GlobalHeadSize(config, decoder)).Read(base)};
  constexpr std::string_view kBetaKey = "llama_4_scaling_beta";
  if (traits.grows_queries && own.Has(kBetaKey) && own.json().at(kBetaKey) != 0)
    decoder.query_growth =
        Decoder::QueryGrowth{own.Positive(kBetaKey), own.Size("original_max_position_embeddings")};
  if (!has_local_rope) return;
  decoder.ropes.push_back(
      RopeReader(config, parameters.Child(kSliding), decoder, decoder.sizes.head_size)
          .Read(config.Positive("rope_local_base_freq", traits.default_local_base)));
}

}  // namespace npuc
