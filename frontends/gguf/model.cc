#include "frontends/gguf/model.h"

#include <algorithm>
#include <cmath>

#include "frontends/decoder/settings.h"
#include "frontends/gguf/dialects.h"
#include "weights/cast.h"
#include "weights/ggml_blocks.h"
#include "weights/matrix_views.h"

namespace npuc {
namespace {

constexpr std::string_view kArchitecture = "general.architecture";

Keys SettingsOf(const GgufFile& file) {
  return file.metadata.Prefixed(file.metadata.Text(kArchitecture) + ".");
}

// The key's numbers, if it holds a list with an entry for each layer. Otherwise empty.
std::span<const double> PerLayer(const GgufFile& file, std::string_view key) {
  const auto found = file.number_lists.find(StrCat(file.metadata.Text(kArchitecture), ".", key));
  if (found == file.number_lists.end() || !SettingsOf(file).Has(key)) return {};
  if (std::ssize(found->second) == SettingsOf(file).Size("block_count")) return found->second;
  SettingsOf(file).Refuse(key, "it must be one number, or have one for each layer");
  return {};
}

// A size that the file states once, or alike for each layer.
int64_t SizeOfLayers(const GgufFile& file, std::string_view key,
                     std::optional<int64_t> fallback = {}) {
  const std::span<const double> sizes = PerLayer(file, key);
  if (sizes.empty()) return SettingsOf(file).Size(key, fallback);
  if (sizes[0] >= 1 && sizes[0] <= 0x1p24 && std::ranges::count(sizes, sizes[0]) == ssize(sizes))
    return static_cast<int64_t>(sizes[0]);
  SettingsOf(file).Refuse(key, "npuc needs the same positive size in every layer");
  return 1;
}

// Ollama's files of Gemma 3 have errors that Ollama corrects by the number of layers: the 1B model
// states a cap on its logits that it does not have, and the larger models lack their RoPE's factor.
struct OllamaCorrections {
  static OllamaCorrections Of(const GgufFile& file, const DecoderSizes& sizes) {
    if (!IsOllamasGemma(file)) return {};
    const bool is_large = sizes.layers == 34 || sizes.layers == 48 || sizes.layers == 62;
    return {.base = 1e6, .factor = is_large ? 8.0 : 1.0, .has_no_logit_cap = sizes.layers == 26};
  }

  double base = 1e4;
  double factor = 1;
  bool has_no_logit_cap = false;
};

std::string NameOf(Role role, int64_t layer) {
  return StrCat(IsInLayer(role) ? StrCat("blk.", layer, ".") : "", NamesOf(role).gguf);
}

class GgufReader final : public RoleReader {
 public:
  GgufReader(StoredTensors& tensors, const Decoder& decoder)
      : tensors_(tensors), decoder_(decoder) {}

  StatusOr<Linear> ReadMatrix(Role role, int64_t layer, int64_t rows, int64_t columns) override {
    Linear linear{NameOf(role, layer)};
    const bool is_tied = role == Role::kHead && !tensors_.Find(linear.name + ".weight");
    ABSL_ASSIGN_OR_RETURN(
        Blocks blocks,
        Take((is_tied ? NameOf(Role::kEmbedding, 0) : linear.name) + ".weight", {rows, columns}));
    if (role != Role::kEmbedding && tensors_.Find(linear.name + ".bias")) {
      ABSL_ASSIGN_OR_RETURN(linear.bias, ReadVector(linear.name + ".bias", rows));
    }
    if (decoder_.family->gguf.interleaves_qk && (role == Role::kQuery || role == Role::kKey)) {
      blocks.rows = PickRows(blocks.rows, HalvesFirst(rows));
      if (linear.bias)
        linear.bias =
            PickColumns(linear.bias->Reshaped({1, rows}), HalvesFirst(rows)).Reshaped({rows});
    }
    if (role != Role::kEmbedding) linear.blocks = ggml::AsQuantized(blocks.rows, *blocks.type);
    if (!linear.blocks) linear.floats = ggml::Decoded(blocks.rows, *blocks.type);
    if (blocks.type->decode) linear.format = blocks.type->name;
    return linear;
  }

  StatusOr<Tensor> ReadGain(Role role, int64_t layer, int64_t size) override {
    return ReadVector(NameOf(role, layer) + ".weight", size);
  }

  StatusOr<Tensor> ReadOffset(Role role, int64_t layer, int64_t size) override {
    return ReadVector(NameOf(role, layer) + ".bias", size);
  }

  // A divisor for each of the RoPE's frequencies. Empty if the file lacks the tensor.
  StatusOr<std::vector<float>> ReadDivisors(const std::string& name, const Rope& rope) {
    if (!tensors_.Find(name)) return std::vector<float>();
    ABSL_ASSIGN_OR_RETURN(const Tensor tensor, ReadVector(name, std::ssize(rope.frequencies)));
    const std::optional<std::vector<float>> divisors = tensor.SmallFloats();
    if (!divisors || std::ranges::min(*divisors) <= 0)
      return BadInput("the tensor '", name, "' must hold positive numbers");
    return *divisors;
  }

 private:
  // A stored tensor as bytes, with one row of blocks for each row of weights.
  struct Blocks {
    Tensor rows;
    const ggml::BlockType* type;
  };

  StatusOr<Blocks> Take(const std::string& name, const Ints& dims) {
    ABSL_ASSIGN_OR_RETURN(const StoredTensor* stored, tensors_.Take(name, dims));
    const ggml::BlockType* type = ggml::FindBlockType(stored->type);
    if (!type->is_readable()) {
      return BadInput("the tensor '", name, "' is ", type->name,
                      ", which npuc does not read; take a file of Q4_0, Q8_0, IQ4_XS or a K type");
    }
    const int64_t rows = dims.size() == 1 ? 1 : dims[0];
    return Blocks{stored->data.Reshaped({rows, stored->data.element_count() / rows}), type};
  }

  StatusOr<Tensor> ReadVector(const std::string& name, int64_t size) {
    ABSL_ASSIGN_OR_RETURN(const Blocks blocks, Take(name, {size}));
    return CastFinite(ggml::Decoded(blocks.rows, *blocks.type), DType::kFloat32).Reshaped({size});
  }

  // The row order that undoes the interleaving of Q and K: 0, 2, 4, ..., 1, 3, 5, ... in each head.
  // The decoder graph rotates element i with element i + pairs, and not with its neighbour.
  std::vector<int32_t> HalvesFirst(int64_t rows) const {
    const int64_t pairs = std::ssize(decoder_.ropes[0].frequencies);
    std::vector<int32_t> sources;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t index = row % decoder_.sizes.head_size;
      const int64_t source = index < 2 * pairs ? index % pairs * 2 + index / pairs : index;
      sources.push_back(static_cast<int32_t>(row - index + source));
    }
    return sources;
  }

  StoredTensors& tensors_;
  const Decoder& decoder_;
};

void ReadRopes(const Keys& keys, const OllamaCorrections& usual, Decoder& decoder) {
  const int64_t head_size = decoder.sizes.head_size;
  const int64_t rotated = keys.Size("rope.dimension_count", head_size);
  if (rotated > head_size || rotated % 2 != 0)
    return keys.Refuse("rope.dimension_count", "it must be whole pairs of a head");
  const double base =
      keys.Positive("rope.freq_base", keys.Positive("rope.global.freq_base", usual.base));
  Rope rope = Rope::Plain(base, rotated);
  const Keys scaling = keys.Prefixed("rope.scaling.");
  const std::string type = scaling.Text("type", "linear");
  const double factor =
      scaling.Positive("factor", keys.Positive("rope.scale_linear", usual.factor));
  rope.scale = scaling.Positive("attn_factor", 1);
  if (type == "linear") {
    rope.Divide(factor);
  } else if (type == "yarn") {
    const auto original =
        static_cast<double>(scaling.Size("original_context_length", decoder.sizes.context));
    rope.StretchAsYarn({factor, base, original,
                        scaling.Positive("yarn_beta_fast", scaling.Positive("beta_fast", 32)),
                        scaling.Positive("yarn_beta_slow", scaling.Positive("beta_slow", 1))});
    rope.scale *= Rope::YarnScale(factor);
  } else if (type != "none" && type != "longrope") {
    scaling.Refuse("type", "npuc has only linear, yarn and longrope");
  }
  decoder.ropes = {std::move(rope)};
  if (const std::optional<double> local = decoder.family->rope.default_local_base) {
    decoder.ropes.push_back(Rope::Plain(
        keys.Positive("rope.freq_base_swa", keys.Positive("rope.local.freq_base", local)),
        rotated));
  }
}

// GGUF files store Llama 3's and LongRoPE's scaling as tensors of divisors.
Status ApplyDivisors(GgufReader& reader, const Keys& keys, Rope& rope) {
  ABSL_ASSIGN_OR_RETURN(const auto divisors, reader.ReadDivisors("rope_freqs.weight", rope));
  ABSL_ASSIGN_OR_RETURN(const auto for_short,
                        reader.ReadDivisors("rope_factors_short.weight", rope));
  ABSL_ASSIGN_OR_RETURN(const auto for_long, reader.ReadDivisors("rope_factors_long.weight", rope));
  rope.Divide(divisors);
  if (for_short.size() != for_long.size())
    return BadInput("it has only one of rope_factors_short and rope_factors_long");
  if (!for_long.empty())
    rope.Switch(for_short, for_long, keys.Size("rope.scaling.original_context_length"));
  return keys.status();
}

// The sliding window that llama.cpp would apply. 0 for none.
int64_t ReadWindow(const Keys& keys, const Decoder& decoder, std::vector<std::string>& warnings) {
  const Family& family = *decoder.family;
  const int64_t window = keys.Integer("attention.sliding_window", family.gguf.default_window);
  if (window <= 0) return 0;
  if (family.windows.pattern == WindowTraits::Pattern::kAllButEveryNth)
    return std::min(window, decoder.sizes.context);
  if (window < decoder.sizes.context) {
    warnings.push_back(
        StrCat("the file states a window of ", window,
               ", which llama.cpp does not apply to this architecture, and neither does npuc"));
  }
  return 0;
}

// The settings that the attention of every layer shares.
SelfAttention ReadAttention(const Keys& keys, const Family& family, const DecoderSizes& sizes) {
  const int64_t query_scalar = sizes.layers == family.gguf.depth_with_hidden_query_scalar
                                   ? sizes.hidden / sizes.heads
                                   : sizes.head_size;
  Setting<double> scale = family.attention.scale;
  scale.fallback = 1 / std::sqrt(query_scalar);
  const auto settings = SettingReader::OfGguf(keys);
  return {.scale = settings.Read(scale), .score_cap = settings.ReadCap(family.attention.score_cap)};
}

// Gives each layer its parts, without their tensors.
void ReadLayers(const GgufFile& file, Decoder& decoder, std::vector<std::string>& warnings) {
  const Keys keys = SettingsOf(file);
  const Family& family = *decoder.family;
  const auto settings = SettingReader::OfGguf(keys);
  const FeedForward mlp = settings.ReadMlp(family.mlp);
  SelfAttention attention = ReadAttention(keys, family, decoder.sizes);
  const int64_t window = ReadWindow(keys, decoder, warnings);
  const std::span<const double> flags = PerLayer(file, "attention.sliding_window_pattern");
  for (int64_t index = 0; index < decoder.sizes.layers; ++index) {
    const bool slides =
        window > 0 && (flags.empty() ? (index + 1) % settings.Read(family.windows.period) != 0
                                     : flags[index] != 0);
    attention.window = slides ? window : 0;
    attention.rope = slides && family.rope.default_local_base ? 1 : 0;
    decoder.layers.push_back({.mixer = {attention}, .feed_forward = {mlp}});
  }
}

// Refuses the keys that would change the model in a way that npuc does not implement.
void RefuseUnhandled(const Keys& keys, const DecoderSizes& sizes) {
  if (keys.Integer("expert_count", 0) != 0)
    keys.Refuse("expert_count", "npuc reads no experts from GGUF");
  if (keys.Size("attention.value_length", sizes.head_size) != sizes.head_size)
    keys.Refuse("attention.value_length", "values must be as long as keys");
  if (!keys.Flag("attention.causal", true))
    keys.Refuse("attention.causal", "npuc has only causal attention");
  for (const char* key :
       {"rope.scaling.yarn_log_multiplier", "rope.scaling.yarn_ext_factor",
        "rope.scaling.yarn_attn_factor", "attention.max_alibi_bias", "attention.clamp_kqv"}) {
    if (keys.Has(key)) keys.Refuse(key, "npuc does not have that");
  }
}

}  // namespace

DecoderSizes ReadSizes(const GgufFile& file) {
  const Keys keys = SettingsOf(file);
  DecoderSizes sizes{.layers = keys.Size("block_count"),
                     .hidden = keys.Size("embedding_length"),
                     .intermediate = SizeOfLayers(file, "feed_forward_length"),
                     .heads = SizeOfLayers(file, "attention.head_count"),
                     .context = keys.Size("context_length")};
  sizes.kv_heads = SizeOfLayers(file, "attention.head_count_kv", sizes.heads);
  sizes.head_size = keys.Size("attention.key_length", sizes.hidden / sizes.heads);
  const StoredTensor* embedding = file.tensors.Find(NameOf(Role::kEmbedding, 0) + ".weight");
  sizes.vocabulary =
      embedding && !embedding->dims.empty() ? std::max<int64_t>(embedding->dims[0], 1) : 0;
  return sizes;
}

StatusOr<Decoder> ReadDecoder(GgufFile& file, std::vector<std::string>& warnings) {
  if (file.metadata.Text("general.type", "") == "adapter") {
    return BadInput(
        "it is a LoRA adapter, and no model; merge it into its base with llama-export-lora");
  }
  if (file.metadata.Text(kArchitecture) == "clip")
    return BadInput("it is only an image encoder (mmproj); give the language model's file");
  const Family* family = FindFamily(file.metadata.Text(kArchitecture), &Family::gguf_name);
  if (!family) {
    file.metadata.Refuse(kArchitecture,
                         StrCat("npuc reads only ", FamilyNames(&Family::gguf_name)));
    return file.metadata.status();
  }
  const Keys keys = SettingsOf(file);
  Decoder decoder{family, ReadSizes(file)};
  RefuseUnhandled(keys, decoder.sizes);
  ABSL_RETURN_IF_ERROR(keys.status());
  ABSL_RETURN_IF_ERROR(CheckSizes(decoder.sizes));
  const auto corrections = OllamaCorrections::Of(file, decoder.sizes);
  decoder.epsilon = keys.Positive(
      "attention.layer_norm_rms_epsilon",
      family->gguf_name == "gemma3" ? std::optional(family->norms.default_epsilon) : std::nullopt);
  SettingReader::OfGguf(keys).ReadScales(decoder);
  if (corrections.has_no_logit_cap) decoder.logit_cap = 0;
  ReadLayers(file, decoder, warnings);
  ReadRopes(keys, corrections, decoder);
  ABSL_RETURN_IF_ERROR(keys.status());

  GgufReader reader(file.tensors, decoder);
  ABSL_RETURN_IF_ERROR(ApplyDivisors(reader, keys, decoder.ropes[0]));
  ABSL_RETURN_IF_ERROR(ReadTensors(reader, decoder));
  ABSL_RETURN_IF_ERROR(CheckUnreadKeys(file, warnings));
  std::vector<const StoredTensor*> unused = file.tensors.Unused();
  if (std::erase_if(unused, IsForOtherMedia) > 0)
    warnings.emplace_back("only the language model is compiled, and not the part that sees images");
  ABSL_RETURN_IF_ERROR(RefuseUnused(unused, family->gguf_name));
  return decoder;
}

}  // namespace npuc
