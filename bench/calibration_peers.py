"""The tools that calibration is measured against. Each runs in a process of its own.

calibration_peers.py CHECKPOINT TOKENS_JSON OUTPUT      quantizes with GPTQModel
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from scripts.gguf_writer import GgufTensor, write_gguf
from scripts.llama_shapes import Llama


def with_gptqmodel(checkpoint: Path, windows: list[list[int]], output: Path) -> None:
    """In npuc's format, but for the head, which GPTQModel leaves float if it is tied."""
    # With its default on two cores, which is one worker, GPTQModel refuses to start.
    os.environ["GPTQMODEL_CPU_WORKERS"] = str(max(2, len(os.sched_getaffinity(0)) // 2))
    from gptqmodel import GPTQModel, QuantizeConfig

    config = QuantizeConfig(bits=4, group_size=32, sym=False, device="cpu", offload_to_disk=False)
    # Few processors multiply bf16, and the others take several times as long to emulate it.
    model = GPTQModel.load(str(checkpoint), config, dtype=torch.float32)
    model.quantize([{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in windows])
    model.save(str(output))


def tokenizer_metadata(checkpoint: Path) -> dict[str, Any]:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"]
    added = {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    normal, control = 1, 3
    own = {
        "model": "gpt2",
        "pre": "smollm",
        "tokens": tokens,
        "token_type": [control if each in added else normal for each in tokens],
        "merges": [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]],
        "add_bos_token": False,
    }
    return {f"tokenizer.ggml.{key}": value for key, value in own.items()}


def smollm2_as_gguf(checkpoint: Path, path: Path) -> Path:
    config = json.loads((checkpoint / "config.json").read_text())
    keys = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads")
    keys_on = (
        "num_key_value_heads",
        "vocab_size",
        "max_position_embeddings",
        "tie_word_embeddings",
    )
    llama = Llama(*(config[key] for key in (*keys, *keys_on)))
    weights = load_file(checkpoint / "model.safetensors")
    tensors = {}
    for (name, gguf_name), shape in llama.shapes().items():
        values = weights[name].float()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbours, where transformers rotates a head's halves.
            values = values.reshape(-1, 2, llama.hidden // llama.heads // 2, shape[1]).swapaxes(
                1, 2
            )
        tensors[gguf_name] = GgufTensor(shape, "F32", values.numpy().tobytes())
    rope = {"llama.rope.freq_base": float(config["rope_theta"])}
    return write_gguf(path, llama.metadata() | rope | tokenizer_metadata(checkpoint), tensors)


if __name__ == "__main__":
    source, tokens, target = map(Path, sys.argv[1:])
    with_gptqmodel(source, json.loads(tokens.read_text()), target)
