"""Tiny seeded checkpoints of the families with experts, states, shared caches and the like."""

import json

from helpers import SIZES

FULL, SLIDING, LINEAR = "full_attention", "sliding_attention", "linear_attention"
YARN = dict(rope_type="yarn", factor=8.0, original_max_position_embeddings=8, rope_theta=1e5)
GEMMA4 = dict(
    num_hidden_layers=5, layer_types=[SLIDING, FULL, SLIDING, SLIDING, FULL], head_dim=32, global_head_dim=64,
    sliding_window=4, num_kv_shared_layers=2, use_double_wide_mlp=True, hidden_size_per_layer_input=32,
    vocab_size_per_layer_input=320, final_logit_softcapping=4.0,
)  # fmt: skip
QWEN3_5 = dict(
    num_hidden_layers=4, layer_types=[LINEAR, FULL] * 2, head_dim=64, linear_num_key_heads=2, linear_num_value_heads=6,
    linear_key_head_dim=16, linear_value_head_dim=32, linear_conv_kernel_dim=3,
    rope_parameters=dict(rope_type="default", rope_theta=1e5, partial_rotary_factor=0.25, mrope_section=[3, 3, 2], mrope_interleaved=True),
)  # fmt: skip
LFM3 = dict(num_hidden_layers=4, layer_types=["conv", FULL, "conv", SLIDING], head_dim=32, sliding_window=4)  # fmt: skip
GRANITE_MAMBA = dict(
    num_hidden_layers=3, layer_types=["mamba", "attention", "mamba"], shared_intermediate_size=192, attention_multiplier=0.125,
    residual_multiplier=0.5, mamba_n_heads=8, mamba_d_head=32, mamba_d_state=16, mamba_chunk_size=16,
)  # fmt: skip
NEMOTRON = dict(head_dim=32, mamba_num_heads=6, mamba_head_dim=32, ssm_state_size=16, n_groups=2, chunk_size=16)  # fmt: skip
EXPERTS = dict(num_local_experts=6, num_experts_per_tok=2)
# By model_type. A name may go on behind a space, for other settings of the same family.
RECENT = {
    "ministral": dict(head_dim=32, sliding_window=4, layer_types=[FULL, SLIDING]),
    "ministral3": dict(head_dim=32, rope_parameters=YARN | dict(mscale=1.0, mscale_all_dim=0.5, llama_4_scaling_beta=0.3)),
    "smollm3": dict(no_rope_layers=[0, 1], use_sliding_window=True, sliding_window=4),
    "hunyuan_v1_dense": dict(head_dim=32, attention_bias=True, rope_parameters=dict(rope_type="dynamic", alpha=50.0, factor=1.0, rope_theta=1e4)),
    "olmo2": {},
    "glm4": dict(head_dim=64),
    "granitemoehybrid": dict(layer_types=["attention"] * 2, num_local_experts=0, shared_intermediate_size=192, attention_multiplier=0.125, residual_multiplier=0.3, position_embedding_type="rope"),
    "granitemoehybrid without rotation": dict(layer_types=["attention"] * 2, num_local_experts=0, shared_intermediate_size=64, attention_multiplier=0.125),
    "mixtral": EXPERTS | dict(intermediate_size=64),
    "qwen3_moe": EXPERTS | dict(moe_intermediate_size=64, norm_topk_prob=True, head_dim=32),
    "qwen3_moe with a dense layer": EXPERTS | dict(moe_intermediate_size=96, num_hidden_layers=3, mlp_only_layers=[1]),
    "gpt_oss": EXPERTS | dict(head_dim=32, intermediate_size=64, sliding_window=4, swiglu_alpha=1.5, swiglu_limit=6.0, rope_parameters=YARN | dict(truncate=False)),
    "gemma4_text": GEMMA4,
    "gemma4_text of the large kind": GEMMA4 | dict(num_kv_shared_layers=0, hidden_size_per_layer_input=0, attention_k_eq_v=True, num_global_key_value_heads=1),
    "gemma4_unified_text": dict(num_hidden_layers=3, layer_types=[SLIDING, SLIDING, FULL], head_dim=32, global_head_dim=64, sliding_window=4, attention_k_eq_v=True, num_global_key_value_heads=1),
    "qwen3_5_text": QWEN3_5,
    "qwen3_5_text with vision": QWEN3_5 | dict(linear_key_head_dim=32, linear_conv_kernel_dim=4),
    "lfm2": dict(num_hidden_layers=3, full_attn_idxs=[1], conv_L_cache=4, block_multiple_of=32, block_ffn_dim_multiplier=1.3),
    "qwen3_5_moe_text": QWEN3_5 | dict(num_experts=6, num_experts_per_tok=2, moe_intermediate_size=64, shared_expert_intermediate_size=96),
    "gemma4_text with experts": GEMMA4 | dict(num_kv_shared_layers=0, hidden_size_per_layer_input=0,enable_moe_block=True, num_experts=6, top_k_experts=2, moe_intermediate_size=64),
    "lfm2 with vision": dict(num_hidden_layers=3, full_attn_idxs=[1], block_multiple_of=32),
    "lfm2_moe": dict(num_hidden_layers=3, layer_types=["conv", FULL, "conv"], num_dense_layers=1, num_experts=6, num_experts_per_tok=2, moe_intermediate_size=64, routed_scaling_factor=1.5),
    "lfm3": LFM3,
    "lfm3 with vision": LFM3 | dict(use_sandwich_norm=False, use_attention_gate=False),
    "muse_glimmer_text": dict(num_hidden_layers=5, head_dim=32, sliding_window=4, final_logit_softcapping=4.0, post_norm_eps=1e-3),
    "granitemoehybrid with Mamba": GRANITE_MAMBA | dict(num_local_experts=0),
    "granitemoehybrid with Mamba and experts": GRANITE_MAMBA | EXPERTS | dict(intermediate_size=64, mamba_n_groups=2, mamba_proj_bias=True, position_embedding_type="rope"),
    "nemotron_h": NEMOTRON | dict(hybrid_override_pattern="M-M*-M"),
    "nemotron_h with experts": NEMOTRON | dict(hybrid_override_pattern="ME*EM", n_routed_experts=8, num_experts_per_tok=3, n_group=4, topk_group=2, moe_intermediate_size=64, moe_shared_expert_intermediate_size=96, moe_latent_size=64, routed_scaling_factor=2.5),
    "llama with vision": {},
    "qwen3_vl_text": dict(head_dim=32, rope_parameters=dict(rope_type="default", rope_theta=1e5, mrope_section=[6, 5, 5])),
}  # fmt: skip
TOWER = dict(hidden_size=32, intermediate_size=32, depth=1, num_heads=2, out_hidden_size=128, deepstack_visual_indexes=[])  # fmt: skip
VISION = dict(hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2)
# The model_type of a multimodal model, and its vision_config.
WRAPPED = {
    "qwen3_vl_text": ("qwen3_vl", TOWER),
    "qwen3_5_text with vision": ("qwen3_5", TOWER),
    "lfm2 with vision": ("lfm2_vl", VISION),
    "lfm3 with vision": ("lfm3_vl", VISION),
    "muse_glimmer_text": ("muse_glimmer", VISION),
    "llama with vision": ("smolvlm", VISION),
}


def write_recent(name, folder, **changes):
    """Gives the model, in fp32. It is saved to `folder`, as part of a multimodal one if it is WRAPPED."""
    import torch
    import transformers

    kind = name.split()[0]
    torch.manual_seed(0)
    text = SIZES | RECENT[name] | changes
    if name in WRAPPED:
        wrapper, tower = WRAPPED[name]
        text = text | {"model_type": kind}
        config = transformers.AutoConfig.for_model(wrapper, text_config=text, vision_config=tower)
        model = transformers.AutoModelForImageTextToText.from_config(
            config, attn_implementation="eager"
        )
    else:
        config = transformers.AutoConfig.for_model(kind, **json.loads(json.dumps(text)))
        model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    with torch.no_grad():
        for key, tensor in model.state_dict().items():
            if key.endswith("A_log"):
                tensor.normal_(-2, 1)
            elif key.endswith("dt_bias") and "linear_attn" not in key:
                tensor.normal_(-1, 1)
            elif tensor.ndim == 1 or key.endswith("bias"):
                tensor += 0.2 * torch.randn_like(tensor)
            elif "conv" in key and tensor.ndim == 3:
                tensor.normal_(0, 0.5)
            # Gemma 4 does not scale its scores, and a trained model's keys make up for that.
            if kind.startswith("gemma4") and key.endswith("k_norm.weight"):
                tensor /= len(tensor) ** 0.5
    model.save_pretrained(folder)
    return model.eval()
