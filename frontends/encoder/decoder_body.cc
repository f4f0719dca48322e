#include "frontends/encoder/decoder_body.h"

#include "weights/views/cast.h"

namespace npuc {

Encoder EncoderOf(Decoder body, bool is_causal) {
  for (Decoder::Layer& layer : body.layers) {
    std::vector<Linear*> matrices;
    if (SelfAttention* attention = layer.attention()) {
      if (!is_causal && attention->window > 0) attention->window = attention->window / 2 + 1;
      matrices = {&attention->query, &attention->key, &attention->value, &attention->output};
    }
    FeedForward* mlp = layer.feed_forward ? &layer.feed_forward->part : nullptr;
    if (auto* gated = std::get_if<GatedMlp>(mlp))
      matrices.insert(matrices.end(), {&gated->gate, &gated->up, &gated->down});
    if (auto* plain = std::get_if<PlainMlp>(mlp))
      matrices.insert(matrices.end(), {&plain->up, &plain->down});
    for (Linear* matrix : matrices) *matrix = matrix->AsFloats();
  }
  return {std::move(body), is_causal};
}

StatusOr<EncoderHead> ScoreOfRows(const Linear& matrix, const std::vector<int32_t>& rows) {
  const Linear floats = matrix.AsFloats();
  const int64_t width = floats.floats->dims()[1];
  if (std::ranges::max(rows) >= floats.floats->dims()[0] || floats.bias)
    return BadInput("its head has a bias, or lacks a token that it scores");
  const auto picked = CastFinite(*floats.Picked("", rows).floats, DType::kFloat32).SmallFloats();
  if (!picked) return BadInput("the rows of '", matrix.name, "' cannot be read, or are not finite");
  std::vector<float> row(picked->begin(), picked->begin() + width);
  for (int64_t i = 0; i < width && rows.size() > 1; ++i) row[i] -= (*picked)[width + i];
  return EncoderHead{
      {Pooling::kLast},
      {DenseStep{"", {"score", Tensor::FromFloats(DType::kFloat32, {1, width}, row)}}}};
}

}  // namespace npuc
