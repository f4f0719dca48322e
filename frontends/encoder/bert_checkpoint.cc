#include "frontends/encoder/bert_checkpoint.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <cmath>

#include "frontends/decoder/settings.h"
#include "frontends/encoder/bert.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

constexpr BertNames kBertNames{
    .words = "embeddings.word_embeddings",
    .positions = "embeddings.position_embeddings",
    .token_types = "embeddings.token_type_embeddings",
    .embedding_norm = "embeddings.LayerNorm",
    .layers = "encoder.layer.",
    .qkv = {"attention.self.query", "attention.self.key", "attention.self.value"},
    .output = "attention.output.dense",
    .attention_norm = "attention.output.LayerNorm",
    .up = "intermediate.dense",
    .down = "output.dense",
    .mlp_norm = "output.LayerNorm",
    .dense = "pooler.dense",
    .projection = "classifier"};

constexpr BertNames kRobertaNames = [] {
  BertNames names = kBertNames;
  names.dense = "classifier.dense";
  names.projection = "classifier.out_proj";
  return names;
}();

constexpr BertNames kMpNetNames = [] {
  BertNames names = kRobertaNames;
  names.qkv = {"attention.attn.q", "attention.attn.k", "attention.attn.v"};
  names.output = "attention.attn.o";
  names.attention_norm = "attention.LayerNorm";
  return names;
}();

constexpr BertNames kDistilBertNames{
    .words = kBertNames.words,
    .positions = kBertNames.positions,
    .embedding_norm = kBertNames.embedding_norm,
    .layers = "transformer.layer.",
    .qkv = {"attention.q_lin", "attention.k_lin", "attention.v_lin"},
    .output = "attention.out_lin",
    .attention_norm = "sa_layer_norm",
    .up = "ffn.lin1",
    .down = "ffn.lin2",
    .mlp_norm = "output_layer_norm",
    .dense = "pre_classifier",
    .projection = "classifier"};

constexpr BertNames kModernBertNames{.words = "embeddings.tok_embeddings",
                                     .embedding_norm = "embeddings.norm",
                                     .layers = "layers.",
                                     .packed_qkv = "attn.Wqkv",
                                     .output = "attn.Wo",
                                     .attention_norm = "attn_norm",
                                     .up = "mlp.Wi",
                                     .down = "mlp.Wo",
                                     .mlp_norm = "mlp_norm",
                                     .final_norm = "final_norm",
                                     .dense = "head.dense",
                                     .dense_norm = "head.norm",
                                     .projection = "classifier"};

constexpr BertNames kNomicNames{.words = kBertNames.words,
                                .token_types = kBertNames.token_types,
                                .embedding_norm = "emb_ln",
                                .layers = "encoder.layers.",
                                .packed_qkv = "attn.Wqkv",
                                .output = "attn.out_proj",
                                .attention_norm = "norm1",
                                .gate = "mlp.fc12",
                                .up = "mlp.fc11",
                                .down = "mlp.fc2",
                                .mlp_norm = "norm2",
                                .dense = kBertNames.dense,
                                .projection = kBertNames.projection};

// Reads the first of two keys that the file has.
std::string_view EitherKey(const Keys& config, std::string_view first, std::string_view second) {
  return config.Has(first) || !config.Has(second) ? first : second;
}

BertSettings UsualSettings(const Keys& config) {
  DecoderSizes sizes{
      .layers = config.Size(
          EitherKey(config, "num_hidden_layers", config.Has("dim") ? "n_layers" : "n_layer")),
      .hidden = config.Size(EitherKey(config, "hidden_size", config.Has("dim") ? "dim" : "n_embd")),
      .intermediate = config.Size(
          EitherKey(config, "intermediate_size", config.Has("dim") ? "hidden_dim" : "n_inner")),
      .heads = config.Size(
          EitherKey(config, "num_attention_heads", config.Has("dim") ? "n_heads" : "n_head")),
      .context = config.Size("max_position_embeddings", 2048)};
  sizes.kv_heads = sizes.heads;
  sizes.head_size = sizes.hidden / sizes.heads;
  if (config.Text("position_embedding_type", "absolute") != "absolute")
    config.Refuse("position_embedding_type", "npuc has only absolute positions in this family");
  if (config.Flag("is_decoder"))
    config.Refuse("is_decoder", "npuc reads this family only as an encoder");
  const Setting<Activation> activation{
      .key =
          EitherKey(config, "hidden_act", config.Has("dim") ? "activation" : "hidden_activation"),
      .fallback = Activation::kGelu};
  return {sizes, config.Positive("layer_norm_eps", 1e-12),
          SettingReader::OfConfig(config).Read(activation)};
}

BertSettings RobertaSettings(const Keys& config) {
  BertSettings settings = UsualSettings(config);
  settings.first_position = config.Count("pad_token_id", 1) + 1;
  return settings;
}

BertSettings MpNetSettings(const Keys& config) {
  BertSettings settings = UsualSettings(config);
  settings.first_position = 2;
  return settings;
}

BertSettings DistilBertSettings(const Keys& config) {
  BertSettings settings = UsualSettings(config);
  settings.classifier_activation = "Relu";
  return settings;
}

// transformers 5 keeps a base in `parameters`, and earlier releases under `key`.
double RopeBase(const Keys& parameters, const Keys& config, std::string_view key, double usual) {
  if (parameters.Text("rope_type", "default") != "default")
    parameters.Refuse("rope_type", "npuc has only plain RoPE in this family");
  return parameters.Positive("rope_theta", config.Positive(key, usual));
}

BertSettings ModernBertSettings(const Keys& config) {
  BertSettings settings = UsualSettings(config);
  settings.sizes.context = config.Size("max_position_embeddings", 8192);
  settings.epsilon = config.Positive("norm_eps", 1e-5);
  settings.is_modern = true;
  const Keys ropes = config.Child("rope_parameters");
  settings.bases[0] = RopeBase(ropes.Child("full_attention"), config, "global_rope_theta", 160000);
  settings.bases[1] = RopeBase(ropes.Child("sliding_attention"), config, "local_rope_theta",
                               config.IsNull("local_rope_theta") ? settings.bases[0] : 10000);
  const std::vector<std::string> types = config.Texts("layer_types");
  for (int64_t layer = 0; layer < std::min(settings.sizes.layers, kMostLayers); ++layer) {
    const bool slides = layer < std::ssize(types)
                            ? types[layer] == "sliding_attention"
                            : layer % config.Size("global_attn_every_n_layers", 3) != 0;
    settings.reaches.push_back(slides ? config.Size("local_attention", 128) / 2 : 0);
  }
  if (config.Text("classifier_pooling", "cls") == "mean")
    settings.classifier_pooling = Pooling::kMean;
  const bool has_silu = config.Text("classifier_activation", "gelu") != "gelu";
  if (has_silu) config.Refuse("classifier_activation", "npuc has only Gelu there");
  settings.classifier_activation = "Gelu";
  return settings;
}

BertSettings NomicSettings(const Keys& config) {
  BertSettings settings = UsualSettings(config);
  settings.epsilon = config.Positive("layer_norm_epsilon", settings.epsilon);
  settings.activation = Activation::kSilu;
  settings.bases[0] = RopeBase(config.Child("rope_parameters"), config, "rotary_emb_base", 1000);
  if (config.Text("activation_function", "swiglu") != "swiglu")
    config.Refuse("activation_function", "npuc has only SwiGLU in this family");
  if (config.Positive("rotary_emb_fraction", 1) != 1)
    config.Refuse("rotary_emb_fraction", "npuc rotates whole heads in this family");
  for (const char* key :
       {"prenorm", "rotary_emb_interleaved", "rotary_scaling_factor", "use_rms_norm"}) {
    if (config.IsSet(key)) config.Refuse(key, "npuc does not have that in this family");
  }
  return settings;
}

struct BertFamily {
  std::string_view type;
  const BertNames* names;
  BertSettings (*read_settings)(const Keys&);
};

constexpr BertFamily kBertFamilies[] = {
    {"bert", &kBertNames, UsualSettings},
    {"roberta", &kRobertaNames, RobertaSettings},
    {"xlm-roberta", &kRobertaNames, RobertaSettings},
    {"camembert", &kRobertaNames, RobertaSettings},
    {"mpnet", &kMpNetNames, MpNetSettings},
    {"distilbert", &kDistilBertNames, DistilBertSettings},
    {"modernbert", &kModernBertNames, ModernBertSettings},
    {"nomic_bert", &kNomicNames, NomicSettings},
};

StatusOr<StoredTensors> WithPlainNames(const StoredTensors& stored) {
  StoredTensors plain;
  for (StoredTensor tensor : stored.all()) {
    std::string_view name = tensor.name;
    for (const char* body :
         {"_orig_mod.", "bert.", "roberta.", "mpnet.", "distilbert.", "nomic_bert.", "model."})
      absl::ConsumePrefix(&name, body);
    tensor.name =
        absl::StrReplaceAll(name, {{"Norm.gamma", "Norm.weight"}, {"Norm.beta", "Norm.bias"}});
    ABSL_RETURN_IF_ERROR(plain.Add(std::move(tensor)));
  }
  return plain;
}

// MPNet has a bucket for each of the nearest distances, and ever wider buckets up to a distance of
// 128. The upper half of them is for later keys.
Tensor ReadRelativeBias(FloatTensors& tensors, int64_t heads) {
  constexpr int kBuckets = 32;
  constexpr int kExact = 8;
  constexpr int kFarthest = 128;
  std::vector<int32_t> buckets;
  for (int distance = -kFarthest; distance <= kFarthest; ++distance) {
    const int size = std::abs(distance);
    const int wide =
        size < kExact ? size : kExact + static_cast<int>(2 * std::log2(size / double{kExact}));
    buckets.push_back(std::min(wide, 2 * kExact - 1) + (distance > 0 ? kBuckets / 2 : 0));
  }
  const Linear table = tensors.Matrix("encoder.relative_attention_bias", kBuckets, heads);
  return PickRows(CastFinite(*table.floats, DType::kFloat32), buckets);
}

}  // namespace

bool IsBertType(std::string_view model_type) {
  return std::ranges::count(kBertFamilies, model_type, &BertFamily::type) > 0;
}

StatusOr<Encoder> ReadBertCheckpoint(const Checkpoint& checkpoint, bool classifies) {
  const Keys& config = checkpoint.config;
  const BertFamily& family =
      *std::ranges::find(kBertFamilies, config.Text("model_type"), &BertFamily::type);
  const BertSettings settings = family.read_settings(config);
  ABSL_RETURN_IF_ERROR(config.status());
  ABSL_ASSIGN_OR_RETURN(StoredTensors plain, WithPlainNames(checkpoint.tensors));
  FloatTensors tensors(std::move(plain));
  ABSL_ASSIGN_OR_RETURN(Encoder encoder, ReadBert(*family.names, settings, classifies, tensors));
  if (family.names == &kMpNetNames)
    encoder.relative_bias = ReadRelativeBias(tensors, settings.sizes.heads);
  ABSL_RETURN_IF_ERROR(tensors.status());
  // Buffers, and the heads for other tasks.
  for (const char* prefix :
       {"embeddings.position_ids", "embeddings.token_type_ids", "pooler.", "cls.", "lm_head.",
        "vocab_", "head.", "decoder.", "classifier.", "pre_classifier."})
    tensors.all().Discard(prefix);
  ABSL_RETURN_IF_ERROR(RefuseUnused(tensors.all().Unused(), family.type));
  return encoder;
}

}  // namespace npuc
