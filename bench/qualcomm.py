"""--target qnn: its speed on a full-size export, and SmolLM2's answer on Qualcomm's simulator."""

import dataclasses
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import onnxruntime_qnn

from bench.inputs import LLAMA_1B, LLAMA_8B, checkpoint, int4_export, smollm2
from bench.measure import NPUC, ROOT, Setup, compiling, copying, race, verdict

PROVIDER = Path(onnxruntime_qnn.get_library_path()).parent


def run_8b(setup: Setup) -> bool:
    export, bundle = int4_export(LLAMA_8B, setup.scratch / "export"), setup.scratch / "bundle"
    npuc = compiling("npuc --target qnn", export, bundle, "--target", "qnn")
    copy = copying("cp -r of the bundle", bundle, setup.scratch / "copy")
    race([npuc, copy], setup.rounds)
    ratio = npuc.median / copy.median
    fast = verdict(f"{ratio:.2f}x the time of cp (at most 1.25)", ratio <= 1.25)
    return verdict(f"{npuc.peak_mib:.0f} MiB (at most 256)", npuc.peak_mib <= 256) and fast


def run_answer(setup: Setup, activations: str = "fp16") -> bool:
    """One round, since it takes minutes."""
    bundle = setup.scratch / "bundle"
    flags = (
        "--target",
        "qnn",
        "--max-seq-len",
        "128",
        "--activations",
        activations,
        "--qnn-provider",
        PROVIDER,
    )
    preparing = compiling("npuc --qnn-provider", smollm2(), bundle, *flags)
    preparing.run()
    print(preparing)
    start = time.perf_counter()
    chat = [sys.executable, str(ROOT / "examples/qnn_chat.py"), str(bundle)]
    said = subprocess.check_output(
        [*chat, "What is the capital of France?"],
        env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"},
        text=True,
    )
    answer, seconds = said.strip().splitlines()[-1], time.perf_counter() - start
    return verdict(f"the simulator answers {answer!r} in {seconds:.0f} s", "Paris" in answer)


def run_estimates(setup: Setup) -> bool:
    """The compiler's own estimate for a layer of Llama 3.2 1B's widths."""
    source = checkpoint(
        dataclasses.replace(LLAMA_1B, layers=3, vocab=1024), setup.scratch / "model"
    )

    def microseconds(chip: str, activations: str) -> list[int]:
        flags = ["--target", "qnn", "--chip", chip, "--activations", activations, "--force"]
        command: list[str | Path] = [
            NPUC,
            "compile",
            source,
            "-o",
            setup.scratch / "bundle",
            "--qnn-provider",
            PROVIDER,
        ]
        return [
            int(each)
            for each in re.findall(
                r"(\d+) us for", subprocess.check_output(command + flags, text=True)
            )
        ]

    held = True
    for chip, least in (("x-elite", 1.8), ("x2-elite", 1.0)):
        times = microseconds(chip, "fp16"), microseconds(chip, "uint16")
        for tokens, floats, integers in zip((1, 64), *times, strict=True):
            figures = f"{floats} us in fp16, {integers} us in uint16, {floats / integers:.2f}x"
            held &= verdict(
                f"{chip}, {tokens} tokens: {figures} (at least {least})", floats >= least * integers
            )
    return held
