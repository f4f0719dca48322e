"""--target openvino beside optimum-cli: time and memory on a 1B checkpoint, and SmolLM2's loss."""

import os
from pathlib import Path

import numpy as np

from bench.calibration import TEXTS, divergences
from bench.inputs import LLAMA_1B, checkpoint, smollm2
from bench.measure import ALL_INT4, ROOT, Contender, Setup, compiling, race, verdict
from scripts.decoding import Array

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
# Optimum rounds to nearest too.
OPENVINO = ("--target", "openvino", "--no-calibrate")


def optimum(name: str, source: Path, output: Path, group: int, *flags: str) -> Contender:
    export: list[str | Path] = [ROOT / ".dev/optimum-intel/bin/optimum-cli", "export", "openvino"]
    task = ["--task", "text-generation-with-past", "--disable-convert-tokenizer"]
    int4 = ["--weight-format", "int4", "--sym", "--ratio", "1.0", "--group-size", str(group)]
    return Contender(name, [*export, "-m", source, *task, *int4, *flags, output], source, output)


def run_1b(setup: Setup) -> bool:
    source, output = checkpoint(LLAMA_1B, setup.scratch / "checkpoint"), setup.scratch / "output"
    npuc = compiling("npuc --target openvino", source, output, *OPENVINO)
    peer = optimum("optimum-cli export openvino", source, setup.scratch / "peer", 128)
    race([npuc, peer], setup.rounds)
    speed, memory = peer.median / npuc.median, npuc.peak_mib / peer.peak_mib
    fast = verdict(f"{speed:.1f}x as fast as optimum-cli (at least 10)", speed >= 10)
    return verdict(f"{memory:.3f}x its memory (at most 0.1)", memory <= 0.1) and fast


class OnCpuPlugin:
    """With fp32 activations, so that only the weights lose."""

    def __init__(self, folder: Path) -> None:
        import openvino

        exact = {
            "INFERENCE_PRECISION_HINT": "f32",
            "KV_CACHE_PRECISION": "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
        }
        model = openvino.Core().compile_model(folder / "openvino_model.xml", "CPU", exact)
        self.request = model.create_infer_request()

    def reset(self) -> None:
        self.request.reset_state()

    def step(self, tokens: Array) -> Array:
        feeds = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "position_ids": np.arange(tokens.size)[None],
            "beam_idx": np.zeros(1, np.int32),
        }
        return np.array(self.request.infer(feeds)["logits"], np.float64)


def run_loss(setup: Setup) -> bool:
    """In groups of 64, since 128 does not divide SmolLM2's width."""
    source = smollm2()

    def npuc(name: str, *flags: str) -> Contender:
        return compiling(name, source, setup.scratch / name, *OPENVINO, *flags)

    def peer(name: str, *flags: str) -> Contender:
        return optimum(name, source, setup.scratch / name, 64, *flags)

    # By default both keep the head and the embedding, which are one matrix here, in int8.
    pairs = [
        (
            npuc("npuc, all in int4", "--embedding", "int4"),
            peer("optimum, all in int4", "--all-layers"),
        ),
        (
            npuc("npuc, head in int8"),
            peer("optimum, head in int8"),
        ),
    ]
    builds = [
        *(each for pair in pairs for each in pair),
        npuc("npuc, channel-wise", "--channel-wise", *ALL_INT4),
    ]
    for each in builds:
        each.run()
    runners = {each.name: OnCpuPlugin(setup.scratch / each.name) for each in builds}
    losses = divergences(source, runners, (TEXTS / "wikitext2-test.txt").read_text())
    for name, loss in losses.items():
        size = (setup.scratch / name / "openvino_model.bin").stat().st_size / 2**20
        print(f"{name:<32}KL {loss:.3f}{size:>8.1f} MiB")
    ratios = {ours.name: losses[ours.name] / losses[theirs.name] for ours, theirs in pairs}
    held = [
        verdict(f"{name}: {x:.2f}x Optimum's loss (at most 1)", x <= 1)
        for name, x in ratios.items()
    ]
    return all(held)
