#include "frontends/checkpoint/config.h"

#include <algorithm>
#include <cmath>

namespace npuc {
namespace {

constexpr std::string_view kSliding = "sliding_attention";
constexpr std::string_view kFull = "full_attention";

// Null turns such a setting off, where leaving it out gives the default.
double CapOf(const Keys& config, std::string_view key, double fallback) {
  return config.IsNull(key) ? 0 : config.Positive(key, fallback);
}

Activation ReadActivation(const Keys& config, const Family& family) {
  const std::string_view key = family.has_post_norms ? "hidden_activation" : "hidden_act";
  const std::string name = config.Text(key, family.is_gemma ? "gelu_pytorch_tanh" : "silu");
  if (name == "gelu_pytorch_tanh" || name == "gelu_new") return Activation::kTanhGelu;
  if (name == "gelu") return Activation::kGelu;
  if (name != "silu" && name != "swish") config.Refuse(key, "npuc has only SiLU and Gelu");
  return Activation::kSilu;
}

bool SlidesByDefault(const Keys& config, const Family& family, int64_t layer) {
  if (family.windows == Family::Windows::kFromLayerOn)
    return layer >= config.Integer("max_window_layers", 28);
  if (family.windows != Family::Windows::kAllButEveryNth) return true;
  const int64_t period = family.has_local_rope
                             ? config.Size("sliding_window_pattern", family.window_period)
                             : family.window_period;
  return (layer + 1) % period != 0;
}

void ReadWindows(const Keys& config, Decoder& decoder) {
  const Family& family = *decoder.family;
  const bool is_off =
      family.windows == Family::Windows::kNone || config.IsNull("sliding_window") ||
      (family.windows == Family::Windows::kFromLayerOn && !config.Flag("use_sliding_window"));
  const int64_t window = is_off ? 0 : config.Size("sliding_window", family.default_window);
  const std::vector<std::string> types = config.Texts("layer_types");
  const auto is_known = [](const std::string& type) { return type == kSliding || type == kFull; };
  if (!types.empty() &&
      (std::ssize(types) != decoder.sizes.layers || !std::ranges::all_of(types, is_known))) {
    return config.Refuse("layer_types",
                         "it must say sliding_attention or full_attention for each layer");
  }
  for (int64_t index = 0; index < decoder.sizes.layers; ++index) {
    const bool slides =
        types.empty() ? SlidesByDefault(config, family, index) : types[index] == kSliding;
    decoder.layers[index].window = slides ? window : 0;
    decoder.layers[index].rope = slides && family.has_local_rope ? 1 : 0;
  }
}

// `own` has the parameters of this rotation, which may leave some to `config`.
class RopeReader {
 public:
  RopeReader(const Keys& config, Keys own, const Decoder& decoder)
      : config_(config), own_(std::move(own)), family_(*decoder.family), sizes_(decoder.sizes) {}

  Rope Read(double default_base) const {
    const double base = own_.Positive("rope_theta", default_base);
    Rope rope = Rope::Plain(base, RotatedElements());
    const std::string_view key = own_.Has("rope_type") ? "rope_type" : "type";
    const std::string type = own_.Text(key, "default");
    if (type == "linear") {
      rope.Divide(own_.Positive("factor"));
    } else if (type == "llama3") {
      rope.StretchAsLlama3(own_.Positive("factor"), own_.Positive("low_freq_factor"),
                           own_.Positive("high_freq_factor"), Original());
    } else if (type == "longrope" ||
               (family_.may_rotate_in_part && (type == "su" || type == "yarn"))) {
      ReadLongRope(rope);
    } else if (type == "yarn") {
      ReadYarn(rope, base);
    } else if (type != "default") {
      own_.Refuse(key, "npuc has only default, linear, llama3, yarn and longrope");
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
    if (share == 1 || (family_.may_rotate_in_part && share < 1 && rotated > 0 && rotated % 2 == 0))
      return rotated;
    place.Refuse(kKey, family_.may_rotate_in_part ? "it must leave whole pairs of a head"
                                                  : "this family rotates whole heads");
    return sizes_.head_size;
  }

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
  const Family& family_;
  const DecoderSizes& sizes_;
};

void ReadRopes(const Keys& config, Decoder& decoder) {
  const Family& family = *decoder.family;
  const Keys parameters = config.Child("rope_parameters");
  if (!family.has_local_rope && (parameters.Has(kFull) || parameters.Has(kSliding))) {
    config.Refuse("rope_parameters", "this family has one rotation for all layers");
  }
  const Keys newer = family.has_local_rope ? parameters.Child(kFull) : parameters;
  const Keys own = config.IsSet("rope_scaling") ? config.Child("rope_scaling") : newer;
  const double outer = config.Positive("rope_theta", family.default_rope_base);
  const double base = own.Positive("rope_theta", newer.Positive("rope_theta", outer));
  // Only Gemma 3 merges the two keys.
  if (!family.has_local_rope && base != own.Positive("rope_theta", outer)) {
    config.Refuse("rope_scaling",
                  "that makes transformers ignore rope_parameters and its rope_theta; put the "
                  "scaling into rope_parameters");
  }
  decoder.ropes = {RopeReader(config, own, decoder).Read(base)};
  if (!family.has_local_rope) return;
  decoder.ropes.push_back(RopeReader(config, parameters.Child(kSliding), decoder)
                              .Read(config.Positive("rope_local_base_freq", 1e4)));
}

void ReadScales(const Keys& config, Decoder& decoder) {
  const Family& family = *decoder.family;
  decoder.epsilon = config.Positive("rms_norm_eps", family.default_epsilon);
  decoder.attention_scale =
      1 / std::sqrt(family.has_post_norms ? config.Positive("query_pre_attn_scalar", 256)
                                          : static_cast<double>(decoder.sizes.head_size));
  if (family.is_gemma) decoder.embedding_multiplier = std::sqrt(decoder.sizes.hidden);
  if (family.caps_scores) decoder.score_cap = CapOf(config, "attn_logit_softcapping", 50);
  if (family.has_post_norms)
    decoder.logit_cap = CapOf(config, "final_logit_softcapping", family.caps_scores ? 30 : 0);
  if (!family.has_multipliers) return;
  decoder.attention_scale = config.Positive("attention_multiplier", 1);
  decoder.embedding_multiplier = config.Positive("embedding_multiplier", 1);
  decoder.residual_multiplier = config.Positive("residual_multiplier", 1);
  decoder.logit_divisor = config.Positive("logits_scaling", 1);
}

void CheckPurpose(const Keys& config) {
  const auto generates = [](const std::string& name) {
    return name.ends_with("ForCausalLM") || name.ends_with("ForConditionalGeneration");
  };
  const std::vector<std::string> architectures = config.Texts("architectures");
  if (!architectures.empty() && std::ranges::none_of(architectures, generates)) {
    config.Refuse("architectures", "npuc compiles only models that generate text");
  }
  const Keys text = TextConfig(config);
  if (text.IsSet("use_bidirectional_attention"))
    text.Refuse("use_bidirectional_attention", "npuc has only causal attention");
  if (!text.Flag("is_causal", true)) text.Refuse("is_causal", "npuc has only causal attention");
}

}  // namespace

Keys TextConfig(const Keys& config) {
  return config.Has("text_config") ? config.Child("text_config") : config;
}

DecoderSizes ReadSizes(const Keys& config, const Family& family) {
  // Gemma's larger checkpoints leave out even these.
  const auto size = [&](std::string_view key, int64_t of_gemma) {
    return config.Size(key, family.has_local_rope ? std::optional(of_gemma) : std::nullopt);
  };
  DecoderSizes sizes{.layers = config.Size("num_hidden_layers"),
                     .hidden = config.Size("hidden_size"),
                     .intermediate = config.Size("intermediate_size"),
                     .heads = size("num_attention_heads", 8),
                     .vocabulary = size("vocab_size", 262208),
                     .context = config.Size("max_position_embeddings", family.default_context)};
  const bool has_default = family.default_kv_heads > 0 && !config.IsNull("num_key_value_heads");
  sizes.kv_heads =
      config.Size("num_key_value_heads", has_default ? family.default_kv_heads : sizes.heads);
  sizes.head_size =
      config.Size("head_dim", family.default_head_size > 0 ? family.default_head_size
                                                           : sizes.hidden / sizes.heads);
  return sizes;
}

StatusOr<Decoder> ReadSettings(const Keys& whole) {
  const Keys config = TextConfig(whole);
  const bool wraps_text = whole.Text("model_type") == "gemma3";
  const Family* family =
      FindFamily(wraps_text ? "gemma3_text" : whole.Text("model_type"), &Family::name);
  if (!family)
    whole.Refuse("model_type", StrCat("npuc reads only ", FamilyNames(&Family::name),
                                      "; export others to ONNX with Optimum"));
  CheckPurpose(whole);
  if (!family) return config.status();

  Decoder decoder{family, ReadSizes(config, *family)};
  NPUC_TRY(config.status());
  NPUC_TRY(Within(CheckSizes(decoder.sizes), "config.json"));
  decoder.layers.resize(decoder.sizes.layers);
  decoder.activation = ReadActivation(config, *family);
  ReadScales(config, decoder);
  ReadWindows(config, decoder);
  ReadRopes(config, decoder);
  NPUC_TRY(config.status());
  return decoder;
}

}  // namespace npuc
