// How a build's model differs from its source, on purpose.
#pragma once

#include "passes/quantize/calibration.h"

namespace npuc {

// What a build makes of mixtures of experts, before any pass.
enum class ExpertForm : uint8_t {
  kAsGiven,
  // Experts that came in blocks are floats again, and rounding gives each channel one scale.
  kChannelWise,
  // For experts with Gelu; see ir/gelu_experts.h.
  kQuickGelu,
  kScanned,
};

// All that validation needs to know of the passes. The manifest holds it.
struct SourceChanges {
  bool is_quantized() const { return rounds_matrices || rounds_embedding; }

  // The prepare passes that the user's flags or strategy left out.
  std::vector<std::string> skipped = {};
  bool rounds_matrices = false;
  bool rounds_embedding = false;
  // Whether the 4-bit matmuls, and all that were requantized, have LPBQ's scales.
  bool has_lpbq_scales = false;
  // Whether an attention's scale has moved into Q, which rounds Q's constants once more.
  bool folds_attention_scale = false;
  // Whether every position has the rotary tables of the longest sequence, even with LongRoPE.
  bool pins_rope = false;
  // Whether a program's own pass ran, which may have moved values between constants.
  bool has_own_passes = false;
  // The residual stream is divided by 2 to this power, so that it fits fp16.
  int residual_shift = 0;
  ExpertForm experts = ExpertForm::kAsGiven;
};

// A matrix that the quantizer changed.
struct QuantizedWeights {
  std::string name;
  std::string node;
  // The weights' former format, such as "f32" or "8-bit".
  std::string from;
  int64_t k;
  int64_t n;
  QuantizationError error;
  // Whether it has 8 bits and a scale for each column, unlike the build's other matrices.
  bool is_int8 = false;
  // The floats of a matrix that was rounded to nearest, by which a tied table is known.
  std::optional<Tensor> rounded = {};
};

}  // namespace npuc
