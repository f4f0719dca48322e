# Only the matmuls run on the NPU, each between two CastAvx. Attention, norms and the KV cache stay
# stock, and the packed weights stay in the model's data file.
attributes:
  npu_only: true
  npu_jit: false
inherit_passes_before: !include [prepare]
passes:
  - normalize_matmulnbits
  - hybrid_llm_qkv_matmul
  - hybrid_llm_matmulnbits
  - hybrid_llm_gqa_rotary_dim
  - hybrid_llm_add_npu_weights
  - convert_npu_constants
  - drop_unpacked_weights
  - hybrid_llm_prune_logits_matmulnbits
  - remove_parallel_casts
  - hybrid_llm_simplify_casts
  - simplify_casts
  - hybrid_llm_add_empty_cast_attributes
  - simplify_matmulnbits
  - hybrid_llm_prune_validate
  - remove_dangling_nodes
  - remove_unused_inputs
  - sort_graph_io
  - hybrid_llm_jit
