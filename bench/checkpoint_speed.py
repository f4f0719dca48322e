"""From a bf16 checkpoint to an int4 ONNX model, against onnxruntime-genai's builder."""

import sys
from pathlib import Path

from bench.inputs import LLAMA_1B, checkpoint
from bench.measure import Contender, Setup, compiling, race, verdict


def run(setup: Setup) -> bool:
    source = checkpoint(LLAMA_1B, setup.scratch / "checkpoint")
    output = setup.scratch / "output"
    npuc = compiling("npuc --target onnx", source, output, "--target", "onnx")
    command: list[str | Path] = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
    command += [
        "-i",
        source,
        "-o",
        output,
        "-c",
        setup.scratch / "cache",
        "-p",
        "int4",
        "-e",
        "cpu",
    ]
    builder = Contender("builder", [*command, "--extra_options", "hf_token=false"], source, output)
    race([npuc, builder], setup.rounds)
    speed, memory = builder.median / npuc.median, npuc.peak_mib / builder.peak_mib
    fast = verdict(f"{speed:.1f}x as fast as the builder (at least 5)", speed >= 5)
    return verdict(f"{memory:.3f}x its memory (at most 0.1)", memory <= 0.1) and fast
