// An embedding model or a reranker, described by its parts. Every reader fills this description,
// and graph.h turns it into a graph.
#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/encoder/setup.h"

namespace npuc {

enum class Pooling : uint8_t { kFirst, kLast, kMean, kMax, kMeanOverRoot, kWeightedMean };
// As sentence-transformers names them, in that order.
inline constexpr std::string_view kPoolingNames[] = {
    "cls", "lasttoken", "mean", "max", "mean_sqrt_len_tokens", "weightedmean"};

struct DenseStep {
  // An ONNX operator, or empty for none.
  std::string_view activation;
  Linear linear;
};

struct LayerNormStep {
  LayerNorm norm;
  double epsilon;
};

// To a length of 1.
struct NormalizeStep {};

// From the tokens' rows to the result.
struct EncoderHead {
  using Step = std::variant<DenseStep, LayerNormStep, NormalizeStep>;

  // Their results stand side by side. Empty if the model's files do not say how it pools.
  std::vector<Pooling> poolings = {};
  std::vector<Step> steps = {};
};

struct Encoder {
  // Its layers have attention and an MLP, and its matrices are floats. An attention's window is how
  // far a query sees, itself included, to each side that it sees at all.
  Decoder body = {};
  bool is_causal = false;
  // A table with a row for each type of token. A single text has the first.
  std::optional<Linear> token_types = {};
  std::optional<Norm> embedding_norm = {};
  // What each head adds to a score, by the key's position less the query's: [2 * reach + 1, heads].
  // Farther keys take the first row or the last.
  std::optional<Tensor> relative_bias = {};
  EncoderHead head = {};
};

// Refuses a body with parts that the encoder graph lacks, and a head whose widths do not fit. Sets
// the `steps` and the `width` of `setup`.
Status DescribeEncoder(const Encoder& encoder, EncoderSetup& setup);

}  // namespace npuc
