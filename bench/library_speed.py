"""The CPU operator library on a bundle, against stock ONNX Runtime on its source."""

import statistics
import subprocess
import time

import numpy as np

from bench.inputs import LLAMA_1B, int4_export
from bench.measure import NPUC, Setup, verdict
from scripts.decoding import Decoding

PROMPT, DECODED = 128, 32


def tokens_per_second(decoding: Decoding) -> tuple[float, float]:
    tokens = np.random.default_rng(0).integers(0, 1000, (1, PROMPT + DECODED))
    decoding.reset()
    start = time.perf_counter()
    decoding.step(tokens[:, :PROMPT])
    middle = time.perf_counter()
    for index in range(PROMPT, PROMPT + DECODED):
        decoding.step(tokens[:, index : index + 1])
    return PROMPT / (middle - start), DECODED / (time.perf_counter() - middle)


def run(setup: Setup) -> bool:
    export, bundle = int4_export(LLAMA_1B, setup.scratch / "export"), setup.scratch / "unpruned"
    # The source computes the logits of every position, so the bundle has to as well.
    command = [NPUC, "compile", export, "-o", bundle, "--attributes", "prune_logits=false"]
    subprocess.run([str(each) for each in command], check=True, stdout=subprocess.DEVNULL)
    runners = {"ONNX Runtime": Decoding(export), "libnpuc_ops": Decoding(bundle)}
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in runners}
    for _ in range(setup.rounds + 1):
        for name, decoding in runners.items():
            samples[name].append(tokens_per_second(decoding))

    medians = {
        name: [statistics.median(phase) for phase in zip(*rates[1:], strict=True)]
        for name, rates in samples.items()
    }
    print(f"{'tokens/s':<16}{'prefill':>10}{'decode':>10}")
    for name, (prefill, decode) in medians.items():
        print(f"{name:<16}{prefill:>10.1f}{decode:>10.1f}")
    ratios = [ours / stock for stock, ours in zip(*medians.values(), strict=True)]
    held = [
        verdict(f"{phase} at {ratio:.2f}x ONNX Runtime's speed (at least 0.5)", ratio >= 0.5)
        for phase, ratio in zip(("prefill", "decode"), ratios, strict=True)
    ]
    return all(held)
