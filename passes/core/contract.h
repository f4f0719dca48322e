// A contract says what a target takes. The driver (targets/driver.h) lowers every model to it, so
// that one source computes one function on all targets.
#pragma once

#include <memory>

#include "partitioner/device.h"

namespace npuc {

// --max-seq-len is the model's context, but by default no more than this.
inline constexpr int64_t kLongestByDefault = 4096;

struct Strategy;

struct Contract {
  enum class Form : uint8_t {
    // The decoder graph, with the source's own interface.
    kDecoderGraph,
    // passes/lower/canonical_form.h, for a runtime that fixes a model's interface.
    kCanonical,
    // ir/encoder_graph.h.
    kEncoderGraph,
  };
  // Which remaining MatMulNBits run on the CPU, and so get an accuracy_level.
  enum class CpuMatMuls : uint8_t { kNone, kHead, kAll };

  // An encoder's int8 weights have a scale for each block, since one for each channel would change
  // which texts are nearest.
  bool has_int8_blocks() const { return form == Form::kEncoderGraph; }
  bool computes_in_fp16() const { return form == Form::kCanonical || encodes_in_fp16; }

  // The form from which the target's own passes start.
  Form form = Form::kDecoderGraph;
  // The names of the target's own passes, in order. Each has Stage::kFixed.
  std::vector<std::string_view> passes = {};
  // For a target with strategy files: all passes, in place of the prepare passes and `passes`.
  std::shared_ptr<const Strategy> strategy = {};
  // Answers the passes' questions about single nodes and matrices.
  std::shared_ptr<DeviceSupport> device = std::make_shared<DeviceSupport>();

  // The longest sequence of the bundle.
  int64_t max_seq_len = kLongestByDefault;
  // The static number of tokens in a call for a prompt. 0 if the target has no such call.
  int64_t prefill_length = 0;
  // For the canonical form: whether the runtime pads a prompt, and whether a model may take
  // embeddings in place of tokens.
  bool pads_prompts = true;
  bool takes_embeddings = false;
  // For an encoder: whether the graph takes one text of just `max_seq_len` tokens, whether the
  // target's passes lower op::ScaledAttention, and whether the device computes in fp16.
  bool has_fixed_shapes = false;
  bool takes_scaled_attention = false;
  bool encodes_in_fp16 = false;
  // Why the target takes no convolution and no recurrence. Empty if its passes lower them.
  std::string_view refuses_recurrence = {};
  // Whether the target's attention always scales its scores by 1 / sqrt(head size).
  bool needs_usual_scale = false;
  // The type in which the runtime keeps the KV cache, if the lowered graph does not state it.
  std::optional<DType> cache_type = {};

  // Empty for a target that takes the quantizer's blocks. Otherwise, the target's flag that sets
  // the size of the weights.
  std::string_view own_weights_flag = {};
  // Whether such a target will round the matrices that the quantizer leaves as floats, which then
  // need channel scales.
  bool rounds_floats_itself = false;
  // Whether a matrix in int8 runs where one in 4 bits would.
  bool takes_int8 = true;
  bool needs_symmetric_blocks = false;
  // Whether all blocks of an output channel share one scale.
  bool is_channel_wise = false;
  // Whether the target computes its matmuls on integers. They then need LPBQ's blocks, and the
  // ranges of their activations.
  bool has_integer_matmuls = false;
  // The same as `is_channel_wise`, for experts alone. Such a target lowers experts itself, with
  // SwiGLU or with Gelu.
  bool needs_channel_wise_experts = false;
  // Whether the scales of an int8 table must be exact in fp16, as those of 4-bit blocks always are.
  bool needs_fp16_scales = false;
  CpuMatMuls cpu_matmuls = CpuMatMuls::kNone;
};

}  // namespace npuc
