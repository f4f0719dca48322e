// A decoder-only language model, described by its parts. The checkpoint reader and the GGUF reader
// both fill this description, and graph.h turns it into a graph.
#pragma once

#include <variant>

#include "frontends/decoder/family.h"
#include "frontends/decoder/rope.h"
#include "weights/quantized_matrix.h"

namespace npuc {

struct DecoderSizes {
  int64_t layers = 0;
  int64_t hidden = 0;
  int64_t intermediate = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  int64_t vocabulary = 0;
  int64_t context = 0;
};

// A weight matrix of [outputs, inputs], held in either `floats` or `blocks`.
struct Linear {
  // The `count` rows from row `first` on, with `suffix` added to the name.
  Linear Part(std::string_view suffix, int64_t first, int64_t count) const;

  std::string name;
  std::optional<Tensor> floats = {};
  // The file's storage type, such as "Q6_K". Empty for floats.
  std::string format = {};
  // Weights that are already 4-bit.
  std::optional<QuantizedMatrix> blocks = {};
  // Column i multiplies input element input_order[i]. Set only for GPTQ's activation order.
  std::optional<Tensor> input_order = {};
  std::optional<Tensor> bias = {};
};

// The fp32 gain of an RMS norm. Unset if the model has no norm in that place.
using NormGain = std::optional<Tensor>;

// gain * x / sqrt(mean(x * x) + epsilon)
struct RmsNorm {
  Tensor gain;
};

// gain * (x - mean(x)) / sqrt(variance(x) + epsilon) + offset
struct LayerNorm {
  Tensor gain;
  Tensor offset;
};

// A norm of the residual stream. Its tensors are fp32.
using Norm = std::variant<RmsNorm, LayerNorm>;

// Causal grouped-query attention with a KV cache.
struct SelfAttention {
  // Names the part's nodes in the graph.
  static constexpr std::string_view kScope = "attn";

  std::vector<const Linear*> matrices() const { return {&query, &key, &value, &output}; }

  // Multiplies the scores.
  double scale = 0;
  // The soft cap on the scores. 0 for none.
  double score_cap = 0;
  // How many keys a query sees. 0 for all.
  int64_t window = 0;
  // An index into Decoder::ropes, unless the model has no RoPE.
  int rope = 0;

  Linear query = {};
  Linear key = {};
  Linear value = {};
  Linear output = {};
  // Applied to each head, before the rotation.
  NormGain query_norm = {};
  NormGain key_norm = {};
};

// down(activation(gate(x)) * up(x))
struct GatedMlp {
  static constexpr std::string_view kScope = "mlp";

  std::vector<const Linear*> matrices() const { return {&gate, &up, &down}; }

  Activation activation = Activation::kSilu;

  Linear gate = {};
  Linear up = {};
  Linear down = {};
};

// down(activation(up(x)))
struct PlainMlp {
  static constexpr std::string_view kScope = "mlp";

  std::vector<const Linear*> matrices() const { return {&up, &down}; }

  Activation activation = Activation::kGelu;

  Linear up = {};
  Linear down = {};
};

// The part of a layer that passes information between tokens.
using Mixer = std::variant<SelfAttention>;
// The part of a layer that works on each token alone.
using FeedForward = std::variant<GatedMlp, PlainMlp>;

// residual += residual_multiplier * output_norm(part(input_norm(residual)))
template <typename Part>
struct Block {
  Part part;
  std::optional<Norm> input_norm = {};
  NormGain output_norm = {};
};

struct Decoder {
  struct Layer {
    std::vector<const Linear*> matrices() const;

    Block<Mixer> mixer;
    Block<FeedForward> feed_forward;
  };

  // For the readers. The graph is built from the other members alone.
  const Family* family;
  DecoderSizes sizes;
  // The epsilon of every norm.
  double epsilon = 0;
  double embedding_multiplier = 1;
  double residual_multiplier = 1;
  double logit_divisor = 1;
  // The soft cap on the logits. 0 for none.
  double logit_cap = 0;
  // The model's RoPE, and then the RoPE of its windowed layers if the family has a second. Empty if
  // positions are learned.
  std::vector<Rope> ropes = {};

  Linear embedding = {};
  // Learned positions: a table of [context, hidden size], whose rows are added to the embedding's.
  std::optional<Linear> positions = {};
  std::vector<Layer> layers = {};
  std::optional<Norm> final_norm = {};
  Linear head = {};
};

// Refuses sizes that contradict each other, or that the decoder graph's operators do not take.
Status CheckSizes(const DecoderSizes& sizes);

// Reads a file's tensors by role. A tensor that is missing or has another shape is an error.
class RoleReader {
 public:
  virtual ~RoleReader() = default;

  // `layer` is ignored for the roles outside the layers.
  virtual StatusOr<Linear> ReadMatrix(Role role, int64_t layer, int64_t rows, int64_t columns) = 0;
  virtual StatusOr<Tensor> ReadGain(Role role, int64_t layer, int64_t size) = 0;
  virtual StatusOr<Tensor> ReadOffset(Role role, int64_t layer, int64_t size) = 0;
};

// Fills in all the decoder's tensors. Its family, its sizes and its layers' parts must be set.
Status ReadTensors(RoleReader& reader, Decoder& decoder);

}  // namespace npuc
