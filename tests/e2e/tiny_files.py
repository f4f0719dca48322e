"""Seeded checkpoints and GGUF files, written with none of the libraries that read them."""

import json
import shutil
import struct

import numpy as np
from helpers import TINY_LLAMA

from scripts.gguf_writer import GgufTensor, write_gguf
from scripts.llama_shapes import Llama

BYTE_TOKENS = {
    "tokenizer.ggml.model": "llama",
    "tokenizer.ggml.tokens": ["<unk>", "<s>", "</s>", *(f"<0x{i:02X}>" for i in range(256)), *(f"extra{i}" for i in range(61))],
    "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256 + [1] * 61,
    "tokenizer.ggml.scores": [0.0] * 320,
}  # fmt: skip

SAFETENSORS_TYPES = {
    "float32": "F32", "bfloat16": "BF16", "int32": "I32", "int8": "I8", "uint8": "U8",
    "float8_e4m3fn": "F8_E4M3", "float8_e5m2": "F8_E5M2",
}  # fmt: skip


def seeded_array(random, shape):
    return np.float32(
        random.normal(1, 0.2, shape) if len(shape) == 1 else random.normal(0, 0.06, shape)
    )


def seeded_tensors(llama, naming):
    random = np.random.default_rng(0)
    return {
        names[naming == "gguf"]: seeded_array(random, shape)
        for names, shape in llama.shapes().items()
    }


def write_safetensors(path, tensors, edit=lambda header: None):
    header, data = {}, b""
    for name, array in tensors.items():
        kind = SAFETENSORS_TYPES[array.dtype.name]
        header[name] = {
            "dtype": kind,
            "shape": list(array.shape),
            "data_offsets": [len(data), len(data) + array.nbytes],
        }
        data += array.tobytes()
    edit(header)
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def write_checkpoint(folder, config=(), tensors=(), edit=lambda header: None):
    """A tensor or a key that is given as ... is left out."""
    folder.mkdir()
    (folder / "config.json").write_text(
        json.dumps(without_ellipses(Llama().config() | dict(config)))
    )
    write_safetensors(
        folder / "model.safetensors",
        without_ellipses(seeded_tensors(Llama(), "checkpoint") | dict(tensors)),
        edit,
    )
    return folder


def write_mixture(folder, width, edit=lambda tensors: None):
    """A Qwen3-MoE with 4 experts of that width in each layer."""
    random, tensors = np.random.default_rng(0), {}
    for layer in ("model.layers.0", "model.layers.1"):
        shapes = {"mlp.gate": (4, 128), "self_attn.q_norm": (32,), "self_attn.k_norm": (32,)}
        for name, shape in dict(gate=(width, 128), up=(width, 128), down=(128, width)).items():
            tensors[f"{layer}.mlp.{name}_proj.weight"] = ...
            shapes |= {f"mlp.experts.{expert}.{name}_proj": shape for expert in range(4)}
        tensors |= {f"{layer}.{k}.weight": seeded_array(random, v) for k, v in shapes.items()}
    edit(tensors)
    config = dict(model_type="qwen3_moe", head_dim=32, num_experts=4, num_experts_per_tok=2)
    config |= dict(architectures=..., moe_intermediate_size=width, norm_topk_prob=True)
    return write_checkpoint(folder, config, tensors)


def with_tokenizer(folder):
    for file in TINY_LLAMA.glob("tokenizer*"):
        shutil.copy(file, folder)
    return folder


def without_ellipses(entries):
    return {key: value for key, value in entries.items() if value is not ...}


def as_gguf(tensors):
    return {
        name: each
        if isinstance(each, GgufTensor)
        else GgufTensor(each.shape, "F32", each.tobytes())
        for name, each in tensors.items()
    }


def write_tiny_gguf(path, metadata=(), tensors=(), version=3, llama=None):
    llama = llama or Llama()
    metadata = without_ellipses(llama.metadata() | BYTE_TOKENS | dict(metadata))
    return write_gguf(
        path,
        metadata,
        as_gguf(without_ellipses(seeded_tensors(llama, "gguf") | dict(tensors))),
        version,
    )
