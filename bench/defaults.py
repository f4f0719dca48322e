"""What the plain command gives: its loss and size on every target, and beside the peers."""

import dataclasses
import json
import os
import subprocess
from pathlib import Path

from bench.calibration import LLAMA_CPP, divergences, test_texts, unchanged_bundle
from bench.calibration_peers import smollm2_as_gguf
from bench.inputs import LLAMA_1B, bf16_gguf, checkpoint, from_hub, smollm2
from bench.intel import OnCpuPlugin, optimum
from bench.measure import BUILDER, NPUC, Contender, Setup, compiling, race, verdict
from bench.quantizer_loss import Runner
from scripts.decoding import Decoding

SMALL, LARGER = (f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M"))
GPT2 = "openai-community/gpt2"
NO_LIMIT = float("inf")
# The model, the flags after --target, and the most KL divergence and MiB.
BUILDS = [
    (SMALL, "onnx", 0.11, 100),
    (SMALL, "onnx --no-calibrate", NO_LIMIT, NO_LIMIT),
    (SMALL, "onnx --embedding float", NO_LIMIT, NO_LIMIT),
    (SMALL, "onnx --embedding int4", NO_LIMIT, NO_LIMIT),
    (SMALL, "onnx --quantize int8", NO_LIMIT, NO_LIMIT),
    (SMALL, "onnx --max-size 110MiB", NO_LIMIT, 110),
    (SMALL, "qnn", 0.11, 100),
    (SMALL, "qnn --activations uint16", NO_LIMIT, NO_LIMIT),
    (SMALL, "qnn --activations uint16 --calibrate", 0.09, NO_LIMIT),
    (SMALL, "ryzenai --strategy npu", 0.14, NO_LIMIT),
    (SMALL, "openvino", 0.22, 92),
    (SMALL, "coreml --max-seq-len 512", 0.02, 165),
    (SMALL, "coreml --palettize 4 --max-seq-len 512", NO_LIMIT, NO_LIMIT),
    (SMALL, "coreml --palettize 4 --max-seq-len 512 --calibrate", 0.3, NO_LIMIT),
    (LARGER, "onnx", NO_LIMIT, NO_LIMIT),
    (LARGER, "onnx --no-calibrate", NO_LIMIT, NO_LIMIT),
    (LARGER, "onnx --calibrate", NO_LIMIT, NO_LIMIT),
    (GPT2, "onnx", 0.09, NO_LIMIT),
    (GPT2, "onnx --no-calibrate", NO_LIMIT, NO_LIMIT),
    (GPT2, "ryzenai --strategy npu", 0.09, NO_LIMIT),
]


def mebibytes(path: Path) -> float:
    files = [path] if path.is_file() else filter(Path.is_file, path.rglob("*"))
    return sum(file.stat().st_size for file in files) / 2**20


def evaluated(bundle: Path, source: Path, text: Path) -> float:
    flags: list[str | Path] = ["--against", source, "--text", text, "--layer-tokens", "0", "--json"]
    result = subprocess.run([NPUC, "eval", bundle, *flags], check=True, capture_output=True)
    return float(json.loads(result.stdout)["kl_divergence"])


def run_targets(setup: Setup) -> bool:
    texts = [setup.scratch / f"{name}.txt" for name in test_texts()]
    for path, text in zip(texts, test_texts().values(), strict=True):
        path.write_text(text)
    bundle, held = setup.scratch / "bundle", True
    for model, flags, most_loss, most_size in BUILDS:
        source = from_hub(model)
        build = compiling(flags, source, bundle, "--force", "--target", *flags.split())
        build.run()
        losses, size = [evaluated(bundle, source, text) for text in texts], mebibytes(bundle)
        figures = f"{size:.1f} MiB, KL {losses[0]:.3f} and {losses[1]:.3f}, {build.median:.1f} s"
        held &= verdict(
            f"{model} {flags}: {figures}", max(losses) <= most_loss and size <= most_size
        )
    return held


def run_peers(setup: Setup) -> bool:
    """The peers' weights keep float activations; npuc's bundles round theirs, as on any CPU."""
    source, scratch = smollm2(), setup.scratch
    ours = [
        compiling(f"npuc {flags}", source, scratch / str(index), "--target", "onnx", *flags.split())
        for index, flags in enumerate(("", "--calibrate", "--calibrate --max-size 100MiB"))
    ]
    gguf, q4_k_m = smollm2_as_gguf(source, scratch / "float.gguf"), scratch / "q4_k_m.gguf"
    quantize: list[str | Path] = [LLAMA_CPP / "llama-quantize", gguf, q4_k_m, "Q4_K_M"]
    llama_cpp = Contender("llama-quantize Q4_K_M", quantize, output=q4_k_m)
    intel = optimum("optimum-cli export openvino", source, scratch / "optimum", 64)
    script: list[str | Path] = [*BUILDER]
    script += ["-i", source, "-o", scratch / "builder", "-c", scratch / "cache", "-p", "int4"]
    script += ["-e", "cpu", "--extra_options", "hf_token=false"]
    builder = Contender("onnxruntime-genai's builder", script, source, scratch / "builder")
    builds = [*ours, llama_cpp, intel, builder]
    for build in builds:
        build.run()
    outputs = {build.name: build.output for build in builds if build.output}
    runners: dict[str, Runner] = {
        each.name: Decoding(outputs[each.name]) for each in (*ours, builder)
    }
    runners[llama_cpp.name] = Decoding(unchanged_bundle(q4_k_m))
    runners[intel.name] = OnCpuPlugin(outputs[intel.name])
    losses = [divergences(source, runners, text) for text in test_texts().values()]
    for build in builds:
        figures = "".join(f"{loss[build.name]:>8.3f}" for loss in losses)
        size = mebibytes(outputs[build.name])
        print(f"{build.name:<40}{size:>7.1f} MiB{figures}{build.median:>8.1f} s")
    best = ours[-1].name
    holds = all(loss[best] < loss[llama_cpp.name] for loss in losses)
    return verdict(
        "less loss than Q4_K_M, and no larger",
        holds and mebibytes(outputs[best]) <= mebibytes(q4_k_m),
    )


def run_speed(setup: Setup) -> bool:
    scratch, bundle = setup.scratch, setup.scratch / "bundle"
    source = checkpoint(LLAMA_1B, scratch / "1B")
    deep = checkpoint(dataclasses.replace(LLAMA_1B, layers=2 * LLAMA_1B.layers), scratch / "deep")
    plain = compiling("npuc --target onnx", source, bundle, "--target", "onnx")
    nearest = compiling("with --no-calibrate", source, bundle, "--target", "onnx", "--no-calibrate")
    twice = compiling("with twice the layers", deep, bundle, "--target", "onnx")
    gguf, q4_0 = bf16_gguf(LLAMA_1B, scratch / "gguf"), scratch / "q4_0.gguf"
    command: list[str | Path] = [LLAMA_CPP / "llama-quantize", gguf / "model.gguf", q4_0, "Q4_0"]
    peer = Contender(
        "llama-quantize Q4_0", [*command, str(len(os.sched_getaffinity(0)))], gguf, q4_0
    )
    race([plain, nearest, twice, peer], setup.rounds)
    cost, speed = plain.median / nearest.median, peer.median / plain.median
    growth = twice.peak_mib / plain.peak_mib
    return all(
        [
            verdict(f"{cost:.2f}x the time of --no-calibrate (at most 3)", cost <= 3),
            verdict(f"{speed:.1f}x as fast as llama-quantize (at least 2)", speed >= 2),
            verdict(f"{plain.peak_mib:.0f} MiB (at most 384)", plain.peak_mib <= 384),
            verdict(f"{growth:.2f}x for twice the layers (at most 1.1)", growth <= 1.1),
        ]
    )
