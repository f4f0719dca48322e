"""Compiling a bf16 checkpoint, against cp and onnxruntime-genai's builder."""

from pathlib import Path

from bench.inputs import LLAMA_1B, LLAMA_135M, checkpoint
from bench.measure import BUILDER, Contender, Setup, compiling, copying, race, verdict


def for_npu(source: Path, scratch: Path, strategy: str = "npu") -> Contender:
    flags = ("--strategy", strategy, "--no-calibrate")
    return compiling(f"npuc, {source.name}, {strategy}", source, scratch / "bundle", *flags)


def run_copy(setup: Setup) -> bool:
    held = True
    for name, llama, limit in (("1B", LLAMA_1B, 1.25), ("135M", LLAMA_135M, 3)):
        source = checkpoint(llama, setup.scratch / name)
        npu, hybrid = (for_npu(source, setup.scratch, each) for each in ("npu", "hybrid"))
        copy = copying("cp -r of the checkpoint", source, setup.scratch / "copy")
        race([npu, copy, hybrid], setup.rounds)
        ratio = npu.median / copy.median
        held &= verdict(f"{name}: {ratio:.2f}x the time of cp (at most {limit})", ratio <= limit)
        print(f"        {hybrid.median / copy.median:.2f}x as a hybrid, with each weight twice")
    return held


def run_builder(setup: Setup) -> bool:
    source = checkpoint(LLAMA_1B, setup.scratch / "checkpoint")
    output = setup.scratch / "output"
    npuc = compiling("npuc --target onnx", source, output, "--target", "onnx")
    command: list[str | Path] = [*BUILDER]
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
