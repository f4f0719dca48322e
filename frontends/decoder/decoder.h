// A decoder-only language model, described by its parts. The checkpoint reader and the GGUF reader
// both fill this description, and graph.h turns it into a graph.
#pragma once

#include "frontends/decoder/parts.h"
#include "frontends/decoder/rope.h"

namespace npuc {

inline constexpr int64_t kMostLayers = 1 << 14;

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

// What a model's layers are read for.
enum class Purpose : uint8_t {
  kGenerating,
  // As an encoder's body, with no head.
  kEncoding,
  // As a reranker that reads a few of its logits.
  kScoringTokens,
};

struct Decoder {
  struct Layer {
    // Null unless the layer's mixer is attention.
    SelfAttention* attention() {
      return mixer ? std::get_if<SelfAttention>(&mixer->part) : nullptr;
    }
    const SelfAttention* attention() const {
      return mixer ? std::get_if<SelfAttention>(&mixer->part) : nullptr;
    }

    std::optional<Block<Mixer>> mixer = {};
    std::optional<Block<FeedForward>> feed_forward = {};
    std::optional<Block<std::variant<PerLayerInputGate>>> input_gate = {};
    // A single factor on the residual stream, after all blocks.
    std::optional<Tensor> scale = {};
  };

  // (table[token] * sqrt(width) + norm(projection(embedding) / sqrt(hidden size))) / sqrt(2), which
  // has `width` elements for each layer.
  struct LayerInputs {
    int64_t width;
    Linear table = {};
    Linear projection = {};
    NormGain norm = {};
  };

  // Multiplies a query by 1 + beta * ln(1 + floor(position / period)).
  struct QueryGrowth {
    double beta;
    int64_t period;
  };

  // For the readers. The graph is built from the other members alone.
  const Family* family;
  DecoderSizes sizes;
  Purpose purpose = Purpose::kGenerating;
  // The epsilon of every norm, but for the norms of the blocks' results, if the model has those.
  double epsilon = 0;
  std::optional<double> output_epsilon = {};
  bool normalizes_embedding = false;
  double embedding_multiplier = 1;
  double residual_multiplier = 1;
  double logit_divisor = 1;
  // The soft cap on the logits. 0 for none.
  double logit_cap = 0;
  // The model's RoPE, and then the RoPE of its windowed layers if the family has a second. Empty if
  // nothing rotates.
  std::vector<Rope> ropes = {};
  std::optional<QueryGrowth> query_growth = {};
  // Whether any matrix has an input_order.
  bool reorders_inputs = false;

  Linear embedding = {};
  // Learned positions: a table of [context, hidden size], whose rows are added to the embedding's.
  std::optional<Linear> positions = {};
  std::optional<LayerInputs> layer_inputs = {};
  std::vector<Layer> layers = {};
  std::optional<Norm> final_norm = {};
  Linear head = {};
};

// Refuses sizes that contradict each other, or that the decoder graph's operators do not take.
Status CheckSizes(const DecoderSizes& sizes);

// The same for the layers' parts.
Status CheckParts(const Decoder& decoder);

// Makes each of the last `count` layers read the keys and values of the last earlier layer of its
// kind, with a window or without.
Status ShareKeysAndValues(int64_t count, Decoder& decoder);

}  // namespace npuc
