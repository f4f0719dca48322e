"""Full-size inputs in every format. A sparse one has holes for weights, which read as zeros."""

import json
import math
import shutil
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from bench.measure import ROOT
from scripts.gguf_writer import GgufTensor, write_gguf
from scripts.llama_shapes import Llama
from scripts.seeded_decoder import DATA_FILE, STRETCH, Decoder

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
LLAMA_135M = Llama(30, 576, 1536, heads=9, kv_heads=3, vocab=49152, context=8192, tied=True)
LLAMA_1B = Llama(16, 2048, 8192, heads=32, kv_heads=8, vocab=128256, context=4096, tied=True)
LLAMA_8B = Llama(32, 4096, 14336, heads=32, kv_heads=8, vocab=128256, context=4096)
LLAMA_70B = Llama(80, 8192, 28672, heads=64, kv_heads=8, vocab=128256, context=4096)


def from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"]))


def smollm2() -> Path:
    return from_hub(SMOLLM2)


def int4_export(llama: Llama, folder: Path, sparse: bool = False) -> Path:
    sizes = ("layers", "hidden", "intermediate", "heads", "kv_heads", "vocab", "context")
    decoder = Decoder(**{name: getattr(llama, name) for name in sizes})
    head_size = llama.hidden // llama.heads
    return replace(decoder, head_size=head_size, block=128, sparse=sparse).write(folder)


def field_start(number: int, length: int) -> bytes:
    """Of a protobuf field with so many bytes."""
    start = bytearray([number << 3 | 2])
    while length >= 128:
        start.append(length & 127 | 128)
        length >>= 7
    return bytes([*start, length])


def embedded_export(llama: Llama, folder: Path) -> Path:
    """Sparse, with the weights inside the .onnx file, also past protobuf's 2 GiB."""
    graph_field, initializer_field, raw_data_field = 7, 5, 9
    path = int4_export(llama, folder, sparse=True) / "model.onnx"
    (folder / DATA_FILE).unlink()
    model = onnx.load(path, load_external_data=False)
    parts = []
    for tensor in model.graph.initializer:
        size = next(int(each.value) for each in tensor.external_data if each.key == "length")
        bare = onnx.TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type)
        start = bare.SerializeToString() + field_start(raw_data_field, size)
        parts.append((field_start(initializer_field, len(start) + size) + start, size))
    del model.graph.initializer[:]
    parts.append((model.graph.SerializeToString(), 0))
    model.ClearField("graph")
    with path.open("wb") as file:
        file.write(model.SerializeToString())
        file.write(field_start(graph_field, sum(len(start) + size for start, size in parts)))
        for start, size in parts:
            file.write(start)
            file.seek(size, 1)
    return folder


def awq_tensors(name: str, rows: int, columns: int) -> Iterator[tuple[str, str, list[int]]]:
    module = name.removesuffix("weight")
    yield f"{module}qweight", "I32", [columns, rows // 8]
    yield f"{module}qzeros", "I32", [columns // 128, rows // 8]
    yield f"{module}scales", "F16", [columns // 128, rows]


def bf16_stretch() -> bytes:
    weights = np.random.default_rng(0).normal(0, 0.02, STRETCH).astype(np.float32)
    return (weights.view(np.uint32) >> 16).astype(np.uint16).tobytes()


def write_safetensors(
    tensors: Iterable[tuple[str, str, list[int]]], folder: Path, sparse: bool
) -> None:
    """Takes each tensor's name, type and shape."""
    header, size = {}, 0
    for name, kind, dims in tensors:
        start, size = size, size + math.prod(dims) * (4 if kind == "I32" else 2)
        header[name] = {"dtype": kind, "shape": dims, "data_offsets": [start, size]}
    text = json.dumps(header).encode()
    stretch = bf16_stretch()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for _ in range(0, 0 if sparse else size, len(stretch)):
            file.write(stretch)
        file.truncate(8 + len(text) + size)


def checkpoint(llama: Llama, folder: Path, sparse: bool = False, awq: bool = False) -> Path:
    tensors: list[tuple[str, str, list[int]]] = []
    for (name, _), shape in llama.shapes().items():
        is_packed = awq and "_proj" in name
        tensors += awq_tensors(name, *shape) if is_packed else [(name, "BF16", [*shape])]
    folder.mkdir()
    write_safetensors(tensors, folder, sparse)
    packing = {"quantization_config": {"quant_method": "awq", "bits": 4}} if awq else {}
    (folder / "config.json").write_text(json.dumps(llama.config() | packing))
    for tokenizer in (ROOT / "examples/tiny-llama").glob("tokenizer*"):
        shutil.copy(tokenizer, folder)
    return folder


def checkpoint_of(settings: dict[str, Any], folder: Path, sparse: bool = False) -> Path:
    """Of any family. `settings` are those that differ from transformers' defaults."""
    import torch
    import transformers

    config = transformers.AutoConfig.for_model(**settings)
    config.save_pretrained(folder)
    with torch.device("meta"):
        tensors = transformers.AutoModelForCausalLM.from_config(config).state_dict()
    if config.tie_word_embeddings:
        del tensors["lm_head.weight"]
    write_safetensors(
        [(name, "BF16", [*each.shape]) for name, each in tensors.items()], folder, sparse
    )
    return folder


def bf16_gguf(llama: Llama, folder: Path) -> Path:
    """With weights like those of `checkpoint`."""
    largest = np.resize(np.frombuffer(bf16_stretch(), np.uint16), llama.vocab * llama.hidden)
    tensors = {
        name: GgufTensor(shape, "BF16", largest[: math.prod(shape)].tobytes())
        if len(shape) == 2
        else GgufTensor(shape, "F32", np.ones(shape, np.float32).tobytes())
        for (_, name), shape in llama.shapes().items()
    }
    folder.mkdir()
    write_gguf(folder / "model.gguf", llama.metadata(), tensors)
    return folder


def sparse_gguf(llama: Llama, folder: Path, kind: str) -> Path:
    tensors = {
        name: GgufTensor(shape, kind if len(shape) == 2 else "F32")
        for (_, name), shape in llama.shapes().items()
    }
    folder.mkdir()
    write_gguf(folder / "model.gguf", llama.metadata(), tensors)
    return folder
