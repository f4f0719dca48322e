"""Calibration's loss and time beside GPTQModel's and llama.cpp's, and its memory on a 1B model."""

import dataclasses
import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import torch
import transformers

from bench.calibration_peers import smollm2_as_gguf
from bench.experts import MODELS
from bench.inputs import LLAMA_1B, checkpoint, checkpoint_of, smollm2
from bench.measure import ALL_INT4, NPUC, ROOT, Contender, Setup, compiling, race, verdict
from bench.quantizer_loss import Runner, log_probabilities
from scripts.decoding import Decoding

TEXTS = ROOT.parent / "shared/data/text"
LLAMA_CPP = ROOT / ".dev/llama-cpp/bin"
WINDOWS, WINDOW = 4, 512


def test_texts() -> dict[str, str]:
    pydoc = "\n".join(topics[name] for name in sorted(topics))
    return {"wikitext": (TEXTS / "wikitext2-test.txt").read_text(), "pydoc": pydoc}


def divergences(source: Path, runners: Mapping[str, Runner], text: str) -> dict[str, float]:
    """The mean KL divergence from the checkpoint in transformers, on the text's first tokens."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    ids = tokenizer.encode(text, add_special_tokens=False, verbose=False)[: WINDOWS * WINDOW]
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    totals = dict.fromkeys(runners, 0.0)
    for window in np.reshape(ids, (WINDOWS, WINDOW)):
        with torch.no_grad():
            expected = model(torch.tensor(window[None])).logits[0].log_softmax(-1).numpy()
        for name, runner in runners.items():
            surprise = expected - log_probabilities(runner, window)
            totals[name] += float((np.exp(expected) * surprise).sum()) / len(ids)
    return totals


def unchanged_bundle(quantized: Path) -> Path:
    """A peer's weights as they are, so that one runtime with float activations judges all."""
    bundle = quantized.with_name(f"{quantized.stem}-bundle")
    command = [NPUC, "compile", quantized, "-o", bundle, "--target", "onnx", "--quantize", "none"]
    subprocess.run([str(each) for each in command], check=True, capture_output=True)
    return bundle


def llama_cpp(source: Path, tokens: Path, output: Path) -> list[Contender]:
    gguf = smollm2_as_gguf(source, output.with_name("float.gguf"))
    text, importance = output.with_name("tokens.txt"), output.with_name("importance.gguf")
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    text.write_text("".join(tokenizer.batch_decode(json.loads(tokens.read_text()))))
    gather: list[str | Path] = ["-m", gguf, "-f", text, "-o", importance, "-c", str(WINDOW)]
    quantize: list[str | Path] = ["--imatrix", importance, gguf, output, "Q4_0"]
    return [
        Contender(
            "llama-imatrix", [LLAMA_CPP / "llama-imatrix", *gather, "--no-ppl", "--parse-special"]
        ),
        Contender("llama-quantize Q4_0", [LLAMA_CPP / "llama-quantize", *quantize]),
    ]


def run_peers(setup: Setup) -> bool:
    """One round, since it takes ten minutes."""
    source = smollm2()
    ours, gptq, q4_0 = (setup.scratch / name for name in ("npuc", "gptq", "q4_0.gguf"))
    tokens = setup.scratch / "dump/calibration-tokens.json"
    flags: list[str | Path] = ["--calibration-text", TEXTS / "wikitext2-calibration.txt"]
    flags += ["--target", "onnx", "--dump-ir", tokens.parent, *ALL_INT4]
    npuc = Contender("npuc", [NPUC, "compile", source, "-o", ours, *flags])
    apart = ["env", "-C", str(setup.scratch), f"PYTHONPATH={ROOT}:{ROOT / '.dev/quantizers'}"]
    script = ["TORCHDYNAMO_DISABLE=1", sys.executable, "-m", "bench.calibration_peers"]
    peer = Contender("GPTQModel", [*apart, *script, source, tokens, gptq])
    race([npuc, peer], 1)
    race(llama_cpp(source, tokens, q4_0), 1)
    speed = peer.median / npuc.median
    held = verdict(f"{speed:.2f}x as fast as GPTQModel (at least 2)", speed >= 2)

    peers = {"GPTQModel": unchanged_bundle(gptq), "llama.cpp": unchanged_bundle(q4_0)}
    runners = {name: Decoding(folder) for name, folder in {"npuc": ours, **peers}.items()}
    for name, text in test_texts().items():
        results = divergences(source, runners, text)
        figures = ", ".join(f"{tool} {value:.3f}" for tool, value in results.items())
        is_least = all(results["npuc"] < results[tool] for tool in peers)
        held &= verdict(f"KL on {name}: {figures} (the least)", is_least)
    return held


def run_speed(setup: Setup) -> bool:
    """One round each. This has no target."""
    for source in (smollm2(), checkpoint(LLAMA_1B, setup.scratch / "1B")):
        race(
            [
                compiling(
                    source.name, source, setup.scratch / "bundle", "--target", "onnx", "--calibrate"
                )
            ],
            1,
        )
    return True


def run_memory(setup: Setup) -> bool:
    """With few tokens on the whole model and on twice its layers, with all on two layers, and with
    few on two layers of 128 experts."""
    builds = []
    for layers, tokens in ((LLAMA_1B.layers, 512), (2 * LLAMA_1B.layers, 512), (2, 32768)):
        llama = dataclasses.replace(LLAMA_1B, layers=layers)
        source = checkpoint(llama, setup.scratch / f"{layers}-layers")
        flags = ("--strategy", "npu", "--calibration-tokens", str(tokens))
        name = f"1B's widths, {layers} layers, {tokens} tokens"
        builds.append(compiling(name, source, setup.scratch / "bundle", *flags))
    source = checkpoint_of(MODELS["Qwen3-30B-A3B"], setup.scratch / "experts", sparse=True)
    flags = ("--strategy", "npu", "--calibration-tokens", "512")
    name = "Qwen3-30B-A3B's widths, 2 layers, 512 tokens"
    builds.append(compiling(name, source, setup.scratch / "bundle", *flags))
    race(builds, 1)
    peak = max(build.peak_mib for build in builds)
    growth = builds[1].peak_mib / builds[0].peak_mib
    small = verdict(f"{peak:.0f} MiB (at most 2048)", peak <= 2048)
    return verdict(f"{growth:.2f}x for twice the layers (at most 1.1)", growth <= 1.1) and small
