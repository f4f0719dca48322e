# The prepare passes, which bring any source to the decoder graph. Every other strategy starts with
# these.
passes:
  - inline_functions
  - expand_newer_operators
  - normalize_routing
  - widen_bf16
  - gemm_to_matmul
  - fold_constants
  - fold_shapes
  - drop_no_ops
  - merge_common
  - split_projections
  - raise_rms_norm
  - raise_gelu
  - raise_rotary
  - raise_attention
  - qdq_to_matmulnbits
  - unbound_window_cache
  - split_qk_norm
  - fold_multipliers
  - scale_residual
  - quantize
  - quantize_embedding
  - fold_attention_scale
