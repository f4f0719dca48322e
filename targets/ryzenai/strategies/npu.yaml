# Prefill and decode on the NPU. The passes are those of hybrid: npu_only makes them keep bf16 edges
# and a bf16 KV cache, leave CastAvx at the borders, and drop the GPU's copy of the weights.
attributes:
  npu_only: true
inherit_passes_before: !include [hybrid]
