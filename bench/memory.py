"""Peak memory on sparse inputs of Llama-3-70B's shape, in every format."""

import shutil
from dataclasses import replace

from bench.inputs import LLAMA_8B, LLAMA_70B, checkpoint, embedded_export, int4_export, sparse_gguf
from bench.measure import Setup, compiling, race, verdict
from scripts.plain_decoder import PlainDecoder

LAYER_BYTES = 460e6


def run(setup: Setup) -> bool:
    scratch, output = setup.scratch, setup.scratch / "bundle"
    room = min(shutil.disk_usage(scratch).free - 8e9, setup.disk_bytes)
    layers = min(LLAMA_70B.layers, int(room / LAYER_BYTES))
    deep = int4_export(replace(LLAMA_70B, layers=layers), scratch / "deep", sparse=True)
    few = replace(LLAMA_70B, layers=2)
    plain = PlainDecoder(
        2, few.hidden, few.intermediate, few.heads, few.kv_heads, 128, few.vocab, sparse=True
    )
    sources = {
        "8B, weights in the .onnx file": embedded_export(LLAMA_8B, scratch / "embedded"),
        "70B, 2 layers, plain fp32 export": plain.write(scratch / "plain"),
        "70B, 2 layers, bf16 checkpoint": checkpoint(few, scratch / "bf16", sparse=True),
        "70B, 2 layers, AWQ checkpoint": checkpoint(few, scratch / "awq", sparse=True, awq=True),
        "70B, 2 layers, Q4_0 GGUF": sparse_gguf(few, scratch / "q4_0", "Q4_0"),
        "70B, 2 layers, Q6_K GGUF": sparse_gguf(few, scratch / "q6_k", "Q6_K"),
    }
    contenders = [
        compiling(f"70B, {layers} layers, int4 export", deep, output, "--strategy", "npu")
    ]
    contenders += [
        compiling(name, source, output, "--no-calibrate") for name, source in sources.items()
    ]
    for name in ("70B, 2 layers, plain fp32 export", "70B, 2 layers, bf16 checkpoint"):
        contenders.append(
            compiling(
                f"{name[15:]}, to Core ML",
                sources[name],
                output,
                "--target",
                "coreml",
                "--no-calibrate",
            )
        )
    for contender in contenders:
        contender.source = None
    race(contenders, rounds=1)
    peak = max(contender.peak_mib for contender in contenders)
    return verdict(f"{peak:.0f} MiB of memory (at most 192)", peak <= 192)
