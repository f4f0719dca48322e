#include "frontends/checkpoint/mistral_format.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "frontends/decoder/decoder.h"
#include "support/json.h"

namespace npuc {
namespace {

void TranslateSizes(const Keys& params, Json& config) {
  constexpr std::pair<const char*, const char*> kSizes[] = {{"dim", "hidden_size"},
                                                            {"n_layers", "num_hidden_layers"},
                                                            {"hidden_dim", "intermediate_size"},
                                                            {"n_heads", "num_attention_heads"},
                                                            {"vocab_size", "vocab_size"}};
  for (const auto& [from, to] : kSizes) config[to] = params.Size(from);
  config["num_key_value_heads"] = params.Size("n_kv_heads", params.Size("n_heads"));
  config["head_dim"] = params.Size("head_dim", params.Size("dim") / params.Size("n_heads"));
}

// The window is one size, or a pattern that repeats, with null for a layer that sees everything.
void TranslateWindows(const Keys& params, Json& config) {
  constexpr std::string_view kKey = "sliding_window";
  config[kKey] = nullptr;
  if (!params.IsSet(kKey)) return;
  const Json& pattern = params.json().at(kKey);
  if (!pattern.is_array()) {
    config[kKey] = params.Size(kKey);
    return;
  }
  for (int64_t layer = 0; layer < std::min(params.Size("n_layers"), kMostLayers); ++layer) {
    const Json& window = pattern[layer % pattern.size()];
    config["layer_types"].push_back(window.is_null() ? "full_attention" : "sliding_attention");
    if (window.is_null()) continue;
    if (!config[kKey].is_null() && config[kKey] != window)
      return params.Refuse(kKey, "npuc has only one size of window in a model");
    config[kKey] = window;
  }
}

Json TranslateRope(const Keys& params) {
  // Only Mistral 7B v0.1 has the smaller base, and it is known by its window.
  const double base = params.Positive("rope_theta", params.IsSet("sliding_window") ? 1e4 : 1e6);
  Json rope = {{"rope_type", "default"}, {"rope_theta", base}};
  constexpr std::string_view kOriginal = "original_max_position_embeddings";
  if (params.IsSet("yarn")) {
    const Keys yarn = params.Child("yarn");
    rope.update({{"rope_type", "yarn"},
                 {"factor", yarn.Positive("factor")},
                 {"beta_fast", yarn.Positive("beta", 32)},
                 {"beta_slow", yarn.Positive("alpha", 1)}});
    rope[kOriginal] = yarn.Size(kOriginal);
    if (!yarn.Flag("apply_scale", true)) rope["attention_factor"] = 1;
  }
  if (params.IsSet("llama_4_scaling")) {
    const Keys growth = params.Child("llama_4_scaling");
    if (rope.contains(kOriginal) && rope[kOriginal] != growth.Size(kOriginal))
      growth.Refuse(kOriginal, "it must be the same as yarn's");
    rope[kOriginal] = growth.Size(kOriginal);
    rope["llama_4_scaling_beta"] = growth.Positive("beta");
  }
  return rope;
}

void TranslateExperts(const Keys& moe, Json& config) {
  if (moe.Count("num_shared_experts") > 0)
    moe.Refuse("num_shared_experts", "npuc has no experts beside a shared MLP");
  config["model_type"] = "mixtral";
  config["num_local_experts"] = moe.Size("num_experts");
  config["num_experts_per_tok"] = moe.Size("num_experts_per_tok");
  for (const std::string& key : moe.Unread()) config["moe." + key] = moe.json().at(key);
}

Json TranslateQuantization(const Keys& keys) {
  if (keys.Has("quant_method")) return keys.json();
  if (keys.Text("qformat_weight") != "fp8_e4m3")
    keys.Refuse("qformat_weight", "npuc reads only fp8_e4m3");
  return {
      {"quant_method", "fp8"},
      {"weight_block_size", {keys.Size("block_size_out", 128), keys.Size("block_size_in", 128)}}};
}

void RefuseOtherModels(const Keys& params) {
  constexpr std::pair<const char*, const char*> kParts[] = {
      {"qk_nope_head_dim", "latent attention"},
      {"ragged_attention", "ragged attention"},
      {"use_scaled_rope", "reader for Meta's own format"},
      {"multimodal", "reader for the models of Mistral's that hear"}};
  for (const auto& [key, part] : kParts) {
    if (params.IsSet(key)) params.Refuse(key, StrCat("npuc has no ", part));
  }
  if (params.Text("model_type", "transformer") != "transformer")
    params.Refuse("model_type", "npuc reads only transformers in Mistral's format");
}

}  // namespace

bool HasMistralsNames(const StoredTensors& tensors) {
  return tensors.Find("layers.0.attention_norm.weight");
}

std::string FromMistralsName(std::string_view name) {
  if (absl::ConsumePrefix(&name, "output.")) return StrCat("lm_head.", name);
  return absl::StrReplaceAll(name, {{"tok_embeddings.", "embed_tokens."},
                                    {".attention_norm.", ".input_layernorm."},
                                    {".attention.wq", ".self_attn.q_proj"},
                                    {".attention.wk", ".self_attn.k_proj"},
                                    {".attention.wv", ".self_attn.v_proj"},
                                    {".attention.wo", ".self_attn.o_proj"},
                                    {".ffn_norm.", ".post_attention_layernorm."},
                                    {".feed_forward.w1", ".mlp.gate_proj"},
                                    {".feed_forward.w2", ".mlp.down_proj"},
                                    {".feed_forward.w3", ".mlp.up_proj"},
                                    {".feed_forward.gate.", ".block_sparse_moe.gate."},
                                    {".feed_forward.experts.", ".block_sparse_moe.experts."},
                                    {".qscale_weight", ".weight_scale"}});
}

Keys ConfigOfParams(const Keys& params, std::optional<int64_t> context) {
  // What Mistral's own runtimes assume.
  constexpr int64_t kUsualContext = 128000;
  RefuseOtherModels(params);
  Json config = {{"model_type", params.IsSet("llama_4_scaling") ? "ministral3" : "mistral"},
                 {"rms_norm_eps", params.Positive("norm_eps")},
                 {"hidden_act", params.Text("activation", "silu")},
                 {"tie_word_embeddings", params.Flag("tied_embeddings")},
                 {"rope_parameters", TranslateRope(params)}};
  config["max_position_embeddings"] = params.Size(
      "max_position_embeddings", params.Size("max_seq_len", context.value_or(kUsualContext)));
  TranslateSizes(params, config);
  TranslateWindows(params, config);
  if (params.IsSet("moe")) TranslateExperts(params.Child("moe"), config);
  for (const char* key : {"quantization", "quantization_config"}) {
    if (params.IsSet(key)) config["quantization_config"] = TranslateQuantization(params.Child(key));
  }
  if (params.IsSet("vision_encoder")) config["vision_config"] = Json::object();
  // The other keys go along, to be warned of.
  for (const std::string& key : params.Unread()) {
    if (params.IsSet(key)) config.emplace(key, Json(params.json().at(key)));
  }
  return {std::move(config), params.origin()};
}

}  // namespace npuc
