#include "ir/attribute_defaults.h"

#include <algorithm>

#include "ir/onnx/schemas.h"
#include "ir/op_info.h"

namespace npuc {
namespace {

struct Default {
  // The end of the operator's type: "MoE" is also for QMoE.
  std::string_view op_type;
  std::string_view name;
  Attribute::Content value;
};

// From ONNX Runtime's schemas. The first entry of an attribute is its default, and any later entry
// means the same.
const std::vector<Default>& Defaults() {
  constexpr std::string_view kGqa = "GroupQueryAttention";
  static const std::vector<Default> defaults = {
      {kGqa, "softcap", 0.0F},
      {kGqa, "do_rotary", 0},
      {kGqa, "rotary_interleaved", 0},
      {kGqa, "rotary_embedding_dim", 0},
      {kGqa, "local_window_size", -1},
      {kGqa, "smooth_softmax", -1},
      {kGqa, "smooth_softmax", 0},
      {kGqa, "qk_output", 0},
      {kGqa, "causal", 1},
      {kGqa, "sliding_window_cache", 0},
      {kGqa, "k_quant_type", "NONE"},
      {kGqa, "v_quant_type", "NONE"},
      {kGqa, "kv_cache_bit_width", 0},
      {kGqa, "qk_norm_epsilon", 1e-6F},
      {"MatMulNBits", "bits", 4},
      {"MatMulNBits", "weight_prepacked", 0},
      {"RotaryEmbedding", "interleaved", 0},
      {"RotaryEmbedding", "num_heads", 0},
      {"RotaryEmbedding", "rotary_embedding_dim", 0},
      {"RotaryEmbedding", "is_packed_batching", 0},
      {"RotaryEmbedding", "scale", 1.0F},
      {"SkipSimplifiedLayerNormalization", "epsilon", 1e-12F},
      {"SkipLayerNormalization", "epsilon", 1e-12F},
      {"SimplifiedLayerNormalization", "epsilon", 1e-5F},
      {"SimplifiedLayerNormalization", "axis", -1},
      {"SimplifiedLayerNormalization", "stash_type", 1},
      {"QuickGelu", "alpha", 1.702F},
      {"GatherBlockQuantized", "bits", 4},
      {"GatherBlockQuantized", "block_size", 128},
      {"GatherBlockQuantized", "gather_axis", 0},
      {"GatherBlockQuantized", "quantize_axis", 1},
      {"DequantizeLinear", "output_dtype", 0},
      {"MoE", "k", 1},
      {"MoE", "activation_type", "relu"},
      {"MoE", "activation_alpha", 1.0F},
      {"MoE", "activation_beta", 0.0F},
      {"MoE", "normalize_routing_weights", 0},
      {"MoE", "use_sparse_mixer", 0},
      {"MoE", "swiglu_fusion", 0},
      {"MoE", "swiglu_limit_after_activation", 0},
      {"QMoE", "expert_weight_bits", 4},
      {"QMoE", "accuracy_level", 0},
      {"QMoE", "quant_type", "int"},
      {"QMoE", "weights_prepacked", -1},
      {"QMoE", "weights_prepacked", 0}};
  return defaults;
}

bool IsKnown(const OpInfo& info, const Attribute& attribute) {
  return std::ranges::count(info.attributes, attribute.name) > 0;
}

}  // namespace

std::optional<Attribute::Content> DefaultOf(const Node& node, std::string_view name,
                                            int64_t opset) {
  for (const Default& entry : Defaults()) {
    if (entry.name == name && node.op_type.ends_with(entry.op_type)) return entry.value;
  }
  return StandardDefault(node, name, opset);
}

bool IsSameScalarOrList(const Attribute::Content& a, const Attribute::Content& b) {
  return std::visit(
      [&]<typename T>(const T& value) {
        if constexpr (std::is_same_v<T, Tensor> || std::is_same_v<T, std::vector<Tensor>>) {
          return false;
        } else {
          return std::holds_alternative<T>(b) && value == std::get<T>(b);
        }
      },
      a);
}

void DropSpelledOutDefaults(Node& node) {
  const OpInfo* info = FindUnknownAttribute(node) ? FindOp(node.op()) : nullptr;
  if (!info) return;
  for (const Default& entry : Defaults()) {
    const Attribute* given = node.attributes.Find(entry.name);
    if (given && node.op_type.ends_with(entry.op_type) && !IsKnown(*info, *given) &&
        IsSameScalarOrList(given->content, entry.value)) {
      node.attributes.Remove(entry.name);
    }
  }
}

const Attribute* FindUnknownAttribute(const Node& node) {
  const OpInfo* info = FindOp(node.op());
  for (const Attribute& attribute : node.attributes) {
    if (info && !IsKnown(*info, attribute)) return &attribute;
  }
  return nullptr;
}

}  // namespace npuc
