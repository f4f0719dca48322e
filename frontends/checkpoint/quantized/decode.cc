#include "frontends/checkpoint/quantized/decode.h"

#include <algorithm>

#include "frontends/checkpoint/quantized/bitsandbytes.h"
#include "frontends/checkpoint/quantized/scaled_weights.h"

namespace npuc {

StatusOr<StoredTensors> DecodeWeights(StoredTensors tensors, const QuantizationScheme& scheme) {
  const bool keeps_bytes =
      scheme.packing && scheme.packing->layout == Packing::Layout::kSignedBytes;
  std::map<std::string, StoredTensor> decoded;
  for (const StoredTensor& tensor : tensors.all()) {
    if (keeps_bytes && tensor.type == "I8") continue;
    ABSL_ASSIGN_OR_RETURN(std::optional<StoredTensor> values, DecodeBitsAndBytes(tensor, tensors));
    if (!values) {
      ABSL_ASSIGN_OR_RETURN(values, DecodeScaled(tensor, scheme.tiles, tensors));
    }
    if (values) decoded.emplace(tensor.name, *std::move(values));
  }
  StoredTensors result;
  for (const StoredTensor* tensor : tensors.Unused()) {
    const auto found = decoded.find(tensor->name);
    ABSL_RETURN_IF_ERROR(result.Add(found == decoded.end() ? *tensor : found->second));
  }
  return result;
}

bool ScalesActivations(const StoredTensor& tensor) {
  constexpr std::string_view kSuffixes[] = {
      "input_scale",      "input_scale_ub", "input_global_scale", "input_zero_point",
      "activation_scale", ".output_scale",  ".output_zero_point", ".qscale_act",
      ".q_scale",         ".k_scale",       ".v_scale",           ".kv_scale",
      ".prob_scale",      ".q_zero_point",  ".k_zero_point",      ".v_zero_point",
      ".k_proj.k_bias",   ".v_proj.v_bias"};
  return std::ranges::any_of(
      kSuffixes, [&](std::string_view suffix) { return tensor.name.ends_with(suffix); });
}

}  // namespace npuc
