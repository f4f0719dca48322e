"""The time and memory of `validate --against`, on every target."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench.inputs import LLAMA_1B, LLAMA_8B, checkpoint, int4_export
from bench.measure import NPUC, Contender, Setup, compiling, race, verdict
from scripts.llama_shapes import Llama

BUILDS = {
    "ryzenai npu": ("--strategy", "npu"),
    "ryzenai hybrid": ("--strategy", "hybrid"),
    "onnx": ("--target", "onnx"),
    "coreml": ("--target", "coreml"),
}
# The numbers of layers. A whole 8B checkpoint would take 16 GB.
WIDE_INPUTS: dict[str, tuple[Callable[[Llama, Path], Path], int]] = {
    "8B export": (int4_export, 32),
    "8B-wide checkpoint": (checkpoint, 8),
}


def compile_and_validate(
    name: str, source: Path, build: str, scratch: Path, rounds: int
) -> tuple[Contender, Contender]:
    bundle = scratch / "bundle"
    compiler = compiling(f"{name}, {build}", source, bundle, "--no-calibrate", *BUILDS[build])
    validator = Contender("  validate", [NPUC, "validate", bundle, "--against", source], bundle)
    race([compiler, validator], rounds)
    return compiler, validator


def is_small(validator: Contender, limit_mib: int) -> bool:
    peak, written = validator.peak_mib, validator.written_mib
    text = f"{peak:.0f} MiB (at most {limit_mib}), and {written:.0f} MiB written (under 16)"
    return verdict(text, peak <= limit_mib and written < 16)


def run_1b(setup: Setup) -> bool:
    source, held = checkpoint(LLAMA_1B, setup.scratch / "source"), True
    for build in BUILDS:
        compiler, validator = compile_and_validate("1B", source, build, setup.scratch, setup.rounds)
        ratio = validator.median / compiler.median
        held &= verdict(f"{ratio:.1f}x the time of the compile (at most 8)", ratio <= 8)
        held &= is_small(validator, 768)
    return held


def run_8b(setup: Setup) -> bool:
    held = True
    for name, (write, layers) in WIDE_INPUTS.items():
        peaks: dict[str, list[float]] = {}
        for count in (layers // 2, layers):
            source = write(replace(LLAMA_8B, layers=count), setup.scratch / "source")
            for build in BUILDS:
                label = f"{name}, {count} layers"
                _, validator = compile_and_validate(label, source, build, setup.scratch, rounds=1)
                held &= is_small(validator, 1536)
                peaks.setdefault(build, []).append(validator.peak_mib)
            shutil.rmtree(source)
        for build, (half, whole) in peaks.items():
            text = f"{name}, {build}: {whole / half:.2f}x the memory of half its layers"
            held &= verdict(f"{text} (at most 1.15)", whole / half <= 1.15)
    return held
