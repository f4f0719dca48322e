"""--target qnn: its speed on a full-size export, and SmolLM2's answer on Qualcomm's simulator."""

import os
import subprocess
import sys
import time
from pathlib import Path

import onnxruntime_qnn

from bench.inputs import LLAMA_8B, int4_export, smollm2
from bench.measure import ROOT, Setup, compiling, copying, race, verdict


def run_8b(setup: Setup) -> bool:
    export, bundle = int4_export(LLAMA_8B, setup.scratch / "export"), setup.scratch / "bundle"
    npuc = compiling("npuc --target qnn", export, bundle, "--target", "qnn")
    copy = copying("cp -r of the bundle", bundle, setup.scratch / "copy")
    race([npuc, copy], setup.rounds)
    ratio = npuc.median / copy.median
    fast = verdict(f"{ratio:.2f}x the time of cp (at most 1.25)", ratio <= 1.25)
    return verdict(f"{npuc.peak_mib:.0f} MiB (at most 256)", npuc.peak_mib <= 256) and fast


def run_answer(setup: Setup) -> bool:
    """One round, since it takes minutes."""
    bundle = setup.scratch / "bundle"
    provider = Path(onnxruntime_qnn.get_library_path()).parent
    flags = ("--target", "qnn", "--max-seq-len", "128", "--qnn-provider", provider)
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
