"""The tensors and settings of a Llama, as a checkpoint and as a GGUF file name them."""

from dataclasses import dataclass
from typing import Any

# In a checkpoint, and in a GGUF file.
Names = tuple[str, str]


@dataclass
class Llama:
    layers: int = 2
    hidden: int = 128
    intermediate: int = 256
    heads: int = 4
    kv_heads: int = 2
    vocab: int = 320
    context: int = 256
    tied: bool = False

    def shapes(self) -> dict[Names, tuple[int, ...]]:
        wide, narrow = self.hidden, self.hidden // self.heads * self.kv_heads
        in_layer: dict[Names, tuple[int, ...]] = {
            ("input_layernorm", "attn_norm"): (wide,),
            ("self_attn.q_proj", "attn_q"): (wide, wide),
            ("self_attn.k_proj", "attn_k"): (narrow, wide),
            ("self_attn.v_proj", "attn_v"): (narrow, wide),
            ("self_attn.o_proj", "attn_output"): (wide, wide),
            ("post_attention_layernorm", "ffn_norm"): (wide,),
            ("mlp.gate_proj", "ffn_gate"): (self.intermediate, wide),
            ("mlp.up_proj", "ffn_up"): (self.intermediate, wide),
            ("mlp.down_proj", "ffn_down"): (wide, self.intermediate),
        }
        shapes: dict[Names, tuple[int, ...]] = {
            ("model.embed_tokens", "token_embd"): (self.vocab, wide)
        }
        for layer in range(self.layers):
            for (module, short), shape in in_layer.items():
                shapes[f"model.layers.{layer}.{module}", f"blk.{layer}.{short}"] = shape
        shapes["model.norm", "output_norm"] = (wide,)
        if not self.tied:
            shapes["lm_head", "output"] = (self.vocab, wide)
        return {(f"{a}.weight", f"{b}.weight"): shape for (a, b), shape in shapes.items()}

    def config(self) -> dict[str, Any]:
        return {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "num_hidden_layers": self.layers,
            "hidden_size": self.hidden,
            "intermediate_size": self.intermediate,
            "num_attention_heads": self.heads,
            "num_key_value_heads": self.kv_heads,
            "vocab_size": self.vocab,
            "max_position_embeddings": self.context,
            "rms_norm_eps": 1e-5,
            "tie_word_embeddings": self.tied,
        }

    def metadata(self, architecture: str = "llama") -> dict[str, Any]:
        own = {
            "block_count": self.layers,
            "embedding_length": self.hidden,
            "feed_forward_length": self.intermediate,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.kv_heads,
            "context_length": self.context,
            "attention.layer_norm_rms_epsilon": 1e-5,
        }
        prefixed = {f"{architecture}.{key}": value for key, value in own.items()}
        return {"general.architecture": architecture, **prefixed}
