// The passes that turn the canonical form into onnxruntime-genai's static pipeline.
#pragma once

#include <ranges>

#include "ir/pairs.h"
#include "passes/utils/edits.h"

namespace npuc::qnn {

inline constexpr std::string_view kFixCaches = "qnn_fix_caches";
inline constexpr std::string_view kRecurrences = "qnn_recurrences";
inline constexpr std::string_view kActivations = "qnn_activations";
inline constexpr std::string_view kNorms = "qnn_norms";
inline constexpr std::string_view kRotation = "qnn_rotation";
inline constexpr std::string_view kGelu = "qnn_gelu";
inline constexpr std::string_view kMatMuls = "qnn_matmuls";
inline constexpr std::string_view kInt8Lookup = "qnn_int8_lookup";
inline constexpr std::string_view kPairs = "qnn_pairs";
inline constexpr std::string_view kFp16Layers = "qnn_fp16_layers";
inline constexpr std::string_view kFp16Caches = "qnn_fp16_caches";
inline constexpr std::string_view kPlainAttention = "qnn_plain_attention";

// Each token's position, as int64 [1, sequence]. The runtime would feed a value named position_ids.
inline constexpr std::string_view kTokenPositionsName = "token_positions";

// Undoes kInt8Lookup, so that the CPU does not turn the whole table into floats.
Model WithPlainLookups(Model model);

// Undoes kFp16Layers, so that the CPU computes quickly, and shows what would overflow.
Model WithWideLayers(const Model& model);

// Whether kPairs has made the node compute on integers, so that it must stay one operator.
inline bool IsBetweenPairs(const Node& node) {
  return std::ranges::any_of(node.output()->uses(),
                             [](const Use& use) { return IsHalfOfPair(*use.node); }) &&
         node.input(0)->producer() && IsHalfOfPair(*node.input(0)->producer());
}

// Horner's rule, for two coefficients or more, from the constant term up.
inline Value* AddPolynomial(GraphBuilder& builder, std::span<const float> coefficients, Value* x) {
  Value* sum = builder.Scalar(x->type.dtype, coefficients.back());
  for (const float coefficient : coefficients | std::views::reverse | std::views::drop(1)) {
    Value* product = builder.Add("Mul", {x, sum});
    sum = builder.Add("Add", {product, builder.Scalar(x->type.dtype, coefficient)});
  }
  return sum;
}

}  // namespace npuc::qnn
