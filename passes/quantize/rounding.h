// Gives the matrices that the quantize pass has chosen their new formats.
#pragma once

#include "passes/core/pass.h"
#include "passes/utils/matrices.h"

namespace npuc {

struct Candidate : ConstantMatrix {
  // A matmul, or a MoE whose first matrix this is.
  Node* node;
  // The matmul's result, or that of a Mul by `factor` after it.
  Value* result;
  float factor = 1;
};

inline bool IsHead(const Candidate& candidate, const PassContext& context) {
  return context.layers().IsHead(candidate.node->origin.layer);
}

inline BlockFormat FormatOf(const PassContext& context) {
  return {context.quantization().block_size, context.quantization().symmetric,
          context.contract().is_channel_wise, context.contract().has_integer_matmuls};
}

struct RoundingPlan {
  // These get 4 bits.
  std::vector<Candidate> matmuls = {};
  std::vector<Candidate> mixtures = {};
  std::vector<Candidate> in_int8 = {};
  // These stay floats for now, since the target rounds them in a way of its own.
  std::vector<Candidate> for_target = {};
  // The quick calibration leaves a source with quantized weights alone.
  bool is_float_source = false;
};

// Calibrates as far as the build allows, and replaces the plan's nodes.
Status RoundMatrices(const RoundingPlan& plan, PassContext& context);

}  // namespace npuc
