#pragma once

#include "frontends/decoder/decoder_builder.h"

namespace npuc {

// The values of an encoder graph that depend only on the tokens' places.
class Places {
 public:
  // What a mask adds to a score. fp16 holds the sum of two.
  static constexpr float kMasked = -1e4F;

  explicit Places(DecoderBuilder& model);

  Value* positions() const { return positions_; }
  // A row of `table` for each position.
  Value* ByPosition(GraphBuilder& builder, const Tensor& table) const;
  // [queries, keys, ...]: the row of `table` for the key's position less the query's. The middle
  // row is for a distance of 0, and the outer rows serve all greater distances too.
  Value* ByDistance(GraphBuilder& builder, const Tensor& table);

 private:
  Value* positions_;
  Value* distances_ = nullptr;
};

Tensor VectorOf(const std::vector<float>& elements);

}  // namespace npuc
