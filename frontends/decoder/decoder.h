// The one description of a decoder, which checkpoints and GGUF files both fill.
#pragma once

#include <map>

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

// A matrix with a row for each output: floats of any type, or 4-bit blocks.
struct Linear {
  // The outputs from `first` on, under another name.
  Linear Part(std::string_view suffix, int64_t first, int64_t count) const;

  std::string name;
  std::optional<Tensor> floats = {};
  // What those were in the file, if not floats.
  std::string format = {};
  std::optional<QuantizedMatrix> blocks = {};
  // Which of the input's elements each column multiplies, if not the one in its own place.
  std::optional<Tensor> input_order = {};
  std::optional<Tensor> bias = {};
};

// The roles of a decoder's tensors.
enum class Role : uint8_t {
  kEmbedding,
  kFinalNorm,
  kHead,
  kAttentionNorm,
  kQuery,
  kKey,
  kValue,
  kQkv,
  kQueryNorm,
  kKeyNorm,
  kOutput,
  kPostAttentionNorm,
  kMlpNorm,
  kGate,
  kUp,
  kGateUp,
  kDown,
  kPostMlpNorm,
};

// Those that a layer or the model as a whole has.
struct Tensors {
  std::map<Role, Linear> matrices;
  // In fp32.
  std::map<Role, Tensor> gains;
};

enum class Activation : uint8_t { kSilu, kGelu, kTanhGelu };

struct Decoder {
  struct Layer : Tensors {
    // How many keys a query sees; 0 for all.
    int64_t window = 0;
    // Which of `ropes`.
    int rope = 0;
  };

  const Family* family;
  DecoderSizes sizes;
  Activation activation = Activation::kSilu;
  double epsilon = 0;
  double attention_scale = 0;
  double embedding_multiplier = 1;
  double residual_multiplier = 1;
  double logit_divisor = 1;
  // 0 for none.
  double score_cap = 0;
  double logit_cap = 0;
  std::vector<Rope> ropes = {};
  std::vector<Layer> layers = {};
  Tensors outer = {};
};

// Refuses sizes that do not fit each other, or that the decoder graph's operators do not take.
Status CheckSizes(const DecoderSizes& sizes);

// A file's tensors, by their roles. Each function refuses one that is missing or has another shape.
class RoleReader {
 public:
  virtual ~RoleReader() = default;

  // `layer` means nothing for the roles outside the layers.
  virtual StatusOr<Linear> ReadMatrix(Role role, int64_t layer, int64_t rows, int64_t columns) = 0;
  virtual StatusOr<Tensor> ReadGain(Role role, int64_t layer, int64_t size) = 0;
};

// Gives the decoder all the tensors that its family has.
Status ReadTensors(RoleReader& reader, Decoder& decoder);

}  // namespace npuc
