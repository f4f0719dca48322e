#include "frontends/decoder/decoder.h"

#include <algorithm>

namespace npuc {
namespace {

constexpr int64_t kLargestHead = 1 << 12;
constexpr int64_t kLargestSize = 1 << 24;

Status CheckHeads(int64_t heads, int64_t kv_heads, int64_t head_size) {
  if (heads % kv_heads != 0)
    return BadInput("its ", heads, " heads are no multiple of its ", kv_heads,
                    " key and value heads");
  if (head_size % 8 != 0 || head_size == 0 || head_size > kLargestHead) {
    return BadInput("its head size is ", head_size,
                    ", but GroupQueryAttention takes only multiples of 8, up to ", kLargestHead);
  }
  return OkStatus();
}

Status CheckTaps(int64_t taps) {
  return taps >= 2 ? OkStatus() : BadInput("its convolution has one tap, and so no state");
}

Status Check(const SelfAttention& attention, const DecoderSizes& sizes) {
  return CheckHeads(sizes.heads, attention.kv_heads, attention.head_size);
}

Status Check(const ShortConvolution& convolution, const DecoderSizes& /*sizes*/) {
  return CheckTaps(convolution.taps);
}

Status Check(const DeltaRule& rule, const DecoderSizes& /*sizes*/) {
  if (rule.value_heads % rule.key_heads != 0)
    return BadInput("its ", rule.value_heads, " value heads are no multiple of its ",
                    rule.key_heads, " key heads");
  if (rule.value_size == 0 || std::max(rule.key_size, rule.value_size) > kLargestHead ||
      rule.value_heads > kLargestHead)
    return BadInput("its linear attention must have from 1 to ", kLargestHead,
                    " heads, of as many elements");
  return CheckTaps(rule.taps);
}

Status Check(const Mamba& mamba, const DecoderSizes& /*sizes*/) {
  if (mamba.head_size == 0 ||
      std::max({mamba.heads, mamba.head_size, mamba.state_size}) > kLargestHead)
    return BadInput("its Mamba layers must have from 1 to ", kLargestHead,
                    " heads, of as many elements");
  if (mamba.heads % mamba.groups != 0)
    return BadInput("its ", mamba.heads, " Mamba heads are no multiple of its ", mamba.groups,
                    " groups");
  return CheckTaps(mamba.taps);
}

Status Check(const Experts& experts, const DecoderSizes& sizes) {
  if (experts.chosen > experts.count)
    return BadInput("it chooses ", experts.chosen, " of its ", experts.count, " experts");
  if (experts.count * std::max(2 * experts.width, sizes.hidden) > kLargestSize)
    return BadInput("the experts of a layer have more than ", kLargestSize, " rows");
  const Router& router = experts.router;
  const int64_t per_group = experts.count / router.groups;
  if (router.groups > router.chosen_groups &&
      (experts.count % router.groups != 0 || per_group < 2 ||
       router.chosen_groups * per_group < experts.chosen))
    return BadInput("its ", experts.count, " experts form no ", router.groups, " groups of which ",
                    router.chosen_groups, " hold the chosen ones");
  return OkStatus();
}

Status Check(const MlpAndExperts& both, const DecoderSizes& sizes) {
  return Check(both.experts, sizes);
}
Status Check(const Mlp& /*mlp*/, const DecoderSizes& /*sizes*/) { return OkStatus(); }

}  // namespace

Status CheckSizes(const DecoderSizes& sizes) {
  if (sizes.layers > kMostLayers)
    return BadInput("it has ", sizes.layers, " layers; npuc takes at most ", kMostLayers);
  return CheckHeads(sizes.heads, sizes.kv_heads, sizes.head_size);
}

Status CheckParts(const Decoder& decoder) {
  const DecoderSizes& sizes = decoder.sizes;
  bool attends = false;
  for (const Decoder::Layer& layer : decoder.layers) {
    const auto check = [&](const auto& part) { return Check(part, sizes); };
    if (layer.mixer) ABSL_RETURN_IF_ERROR(std::visit(check, layer.mixer->part));
    if (layer.feed_forward) ABSL_RETURN_IF_ERROR(std::visit(check, layer.feed_forward->part));
    attends |= layer.attention() != nullptr;
  }
  return attends ? OkStatus()
                 : BadInput("none of its layers has attention, which the runtimes need");
}

Status ShareKeysAndValues(int64_t count, Decoder& decoder) {
  const int64_t first = std::ssize(decoder.layers) - count;
  // For the layers with no window, and with one.
  std::array<std::optional<int64_t>, 2> last_of_kind;
  for (int64_t index = 0; index < std::ssize(decoder.layers); ++index) {
    SelfAttention* attention = decoder.layers[index].attention();
    if (!attention) continue;
    std::optional<int64_t>& last = last_of_kind[attention->window > 0 ? 1 : 0];
    if (index < first) {
      last = index;
      continue;
    }
    if (!last)
      return BadInput("layer ", index,
                      " shares keys and values, but no earlier layer of its kind has any");

    attention->kv_source_layer = last;
    attention->kv_heads = decoder.layers[*last].attention()->kv_heads;
  }
  return OkStatus();
}

}  // namespace npuc
