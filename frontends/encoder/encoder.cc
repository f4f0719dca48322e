#include "frontends/encoder/encoder.h"

namespace npuc {
namespace {

bool IsPlain(const Decoder::Layer& layer, const Decoder& body) {
  const SelfAttention* attention = layer.attention();
  if (!attention || !layer.feed_forward || layer.input_gate || layer.scale) return false;
  const Rope* rope = attention->rope ? &body.ropes[*attention->rope] : nullptr;
  const FeedForward& mlp = layer.feed_forward->part;
  return (std::holds_alternative<GatedMlp>(mlp) || std::holds_alternative<PlainMlp>(mlp)) &&
         attention->score_cap == 0 && !attention->sinks && !attention->gate &&
         !attention->kv_source_layer && !attention->normalizes_values &&
         !attention->values_are_keys && attention->norms != QkNorms::kEachHeadAfterRotation &&
         (!rope || (rope->long_frequencies.empty() &&
                    2 * std::ssize(rope->frequencies) == attention->head_size));
}

}  // namespace

Status DescribeEncoder(const Encoder& encoder, EncoderSetup& setup) {
  const Decoder& body = encoder.body;
  if (body.query_growth || body.reorders_inputs || body.normalizes_embedding ||
      !std::ranges::all_of(body.layers, [&](const auto& layer) { return IsPlain(layer, body); })) {
    return BadInput(
        "npuc reads this family only for chat; an embedding model or a reranker needs plain "
        "attention and MLPs in every layer, as Qwen3, Gemma 3 and Llama have them");
  }
  setup.width = body.sizes.hidden * std::ssize(encoder.head.poolings);
  for (const Pooling pooling : encoder.head.poolings)
    setup.steps.push_back(StrCat(kPoolingNames[static_cast<int>(pooling)], " pooling"));
  for (const EncoderHead::Step& step : encoder.head.steps) {
    const auto* dense = std::get_if<DenseStep>(&step);
    const auto* norm = std::get_if<LayerNormStep>(&step);
    const int64_t taken = dense  ? dense->linear.floats->dims()[1]
                          : norm ? norm->norm.gain.element_count()
                                 : setup.width;
    if (taken != setup.width)
      return BadInput("a step after its pooling takes ", taken, " elements, but gets ",
                      setup.width);
    if (dense) setup.width = dense->linear.floats->dims()[0];
    setup.steps.push_back(dense  ? StrCat("dense to ", setup.width)
                          : norm ? "layer norm"
                                 : "normalize");
  }
  if (setup.ranks && setup.width != 1) {
    return BadInput("it is a classifier with ", setup.width,
                    " labels; npuc takes a classifier only as a reranker, which has one");
  }
  return OkStatus();
}

}  // namespace npuc
