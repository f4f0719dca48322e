"""What npuc's quantizer loses of a trained model, against the builder's default int4 export."""

import subprocess
from pathlib import Path
from pydoc_data.topics import topics
from typing import Protocol

import numpy as np
import tokenizers

from bench.inputs import SMOLLM2
from bench.measure import ALL_INT4, BUILDER, NPUC, Setup, verdict
from scripts.decoding import Array, Decoding

WINDOWS, WINDOW = 8, 256


class Runner(Protocol):
    def reset(self) -> None: ...

    def step(self, tokens: Array) -> Array: ...


def export_with_builder(precision: str, folder: Path, *options: str) -> Path:
    builder = [*BUILDER, "-m", SMOLLM2, "-e", "cpu"]
    places = ["-p", precision, "-o", str(folder), "-c", str(folder.parent / "builder-cache")]
    command = [*builder, *places, "--extra_options", "hf_token=false", *options]
    subprocess.run(command, check=True, capture_output=True)
    return folder


def log_probabilities(decoding: Runner, tokens: Array) -> Array:
    decoding.reset()
    logits = decoding.step(tokens[None])[0]
    logits -= logits.max(axis=1, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))


def divergences(exact: Path, quantized: dict[str, Path]) -> dict[str, float]:
    """The mean KL divergence from `exact`, in nats, on the prose of Python's language reference."""
    tokenizer = tokenizers.Tokenizer.from_file(str(exact / "tokenizer.json"))
    texts = [tokenizer.encode(" ".join(topics[name].split())).ids for name in sorted(topics)]
    windows = [np.array(ids[:WINDOW]) for ids in texts if len(ids) >= WINDOW][:WINDOWS]
    assert len(windows) == WINDOWS
    reference = Decoding(exact)
    runners = {name: Decoding(folder) for name, folder in quantized.items()}
    totals = dict.fromkeys(runners, 0.0)
    for tokens in windows:
        expected = log_probabilities(reference, tokens)
        for name, runner in runners.items():
            surprise = expected - log_probabilities(runner, tokens)
            totals[name] += float((np.exp(expected) * surprise).sum())
    return {name: total / (WINDOWS * WINDOW) for name, total in totals.items()}


def run(setup: Setup) -> bool:
    scratch = setup.scratch
    exact = export_with_builder("fp32", scratch / "float")
    ours = scratch / "quantized"
    command = [NPUC, "compile", exact, "-o", ours, "--target", "onnx", "--block-size", "32"]
    command += ("--no-calibrate", *ALL_INT4)
    subprocess.run([str(each) for each in command], check=True, stdout=subprocess.DEVNULL)
    # The default also rounds activations and the tied embedding, which npuc does not.
    weights_only = ("accuracy_level=0", "shared_embeddings=false")
    results = divergences(
        exact,
        {
            "npuc": ours,
            "builder": export_with_builder("int4", scratch / "default"),
            "builder, matmul weights only": export_with_builder(
                "int4", scratch / "plain", *weights_only
            ),
        },
    )
    for name, divergence in results.items():
        print(f"{name:<32}{divergence:>8.3f}")
    ratio = results["npuc"] / results["builder"]
    return verdict(f"{ratio:.2f}x the builder's KL divergence (under 1)", ratio < 1)
