// BERT and its descendants, which differ in little but their names.
#pragma once

#include "frontends/encoder/encoder.h"
#include "frontends/encoder/float_tensors.h"
#include "frontends/keys.h"

namespace npuc {

// The modules of a file. Those that it lacks are parts that the model does not have.
struct BertNames {
  std::string_view words;
  std::string_view positions = {};
  std::string_view token_types = {};
  std::string_view embedding_norm = {};
  // Before a layer's number.
  std::string_view layers = {};
  // Q, K and V, apart or as one matrix.
  std::array<std::string_view, 3> qkv = {};
  std::string_view packed_qkv = {};
  std::string_view output = {};
  std::string_view attention_norm = {};
  std::string_view gate = {};
  std::string_view up = {};
  std::string_view down = {};
  std::string_view mlp_norm = {};
  std::string_view final_norm = {};
  // A classifier: projection(norm(activation(dense(pooled)))).
  std::string_view dense = {};
  std::string_view dense_norm = {};
  std::string_view projection = {};
};

struct BertSettings {
  // The vocabulary and the context are found from the tables, where there are any.
  DecoderSizes sizes;
  double epsilon;
  Activation activation = Activation::kGelu;
  // RoBERTa's table starts with rows for padding.
  int64_t first_position = 0;
  // Whether norms stand before the blocks, as in ModernBERT, whose `up` also holds the gate.
  bool is_modern = false;
  // RoPE's bases, for the layers with no window and with one. 0 for a model that does not rotate.
  std::array<double, 2> bases = {};
  // For each layer, how many tokens it sees to each side. 0, or no entry, for all.
  Ints reaches = {};
  Pooling classifier_pooling = Pooling::kFirst;
  std::string_view classifier_activation = "Tanh";
};

// With `classifies`, the head is the model's classifier; otherwise it stays empty.
StatusOr<Encoder> ReadBert(const BertNames& names, const BertSettings& settings, bool classifies,
                           FloatTensors& tensors);

}  // namespace npuc
