#!/usr/bin/env python3
"""Check on the device that a bundle of npuc's computes what it should.

    npuc validate BUNDLE --against MODEL --record recording.json    (on any machine)
    python device_check.py BUNDLE recording.json                    (on the laptop)

This file stands alone, and needs only numpy and the device's onnxruntime-genai. Its output is
meant for a bug report. The exit code is 0 for a pass, 1 for a failure and 2 for bad input.
"""

import argparse
import base64
import importlib
import importlib.metadata
import json
import os
import platform
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The limits are multiples of the errors that the bundle had on the CPU, which show how much this
# model amplifies rounding. docs/ryzenai.md derives them.
LIBRARY_MARGIN = 2
DEVICE_MARGIN = 12
# A bundle that was all but exact on the CPU may still meet a device that rounds to 16 bits.
LEAST_ERROR = 0.004
# The error that a token may have for taking another expert. A wrong layout gives 1 or more.
EXPERT_SWITCH = 0.5


def say(topic: str, text: str) -> None:
    """Flushes, since the runtime may crash, and escapes what a terminal would act on."""
    shown = "".join(c if c.isprintable() and c.isascii() else ascii(c)[1:-1] for c in text)
    print(f"{topic:<9}{shown}", flush=True)


def decode(text: str, dtype: str) -> Array:
    return np.frombuffer(base64.b64decode(text, validate=True), dtype).copy()


@dataclass
class PackerCase:
    """A seeded matrix, and the bytes that npuc packs it to."""

    k: int
    n: int
    block_size: int
    has_bias: bool
    # Whether npuc writes such matrices, or only infers their bytes.
    is_used: bool
    # In the order in which AMD's packer takes them.
    operands: list[Array]
    packed: Array

    @staticmethod
    def parse(entry: dict[str, Any]) -> "PackerCase":
        types = {"quants": "u1", "bias": "<f4", "scales": "<f4", "zero_points": "u1"}
        return PackerCase(
            int(entry["k"]),
            int(entry["n"]),
            int(entry["block_size"]),
            bool(entry["has_bias"]),
            bool(entry["is_used"]),
            [decode(entry[key], dtype) for key, dtype in types.items()],
            decode(entry["packed"], "u1"),
        )

    def padded_to(self, k: int, n: int) -> Array:
        """A larger kernel has more strips of 64 columns, and more zeros at the end of each."""
        strips = self.packed.reshape(self.n // 64, -1)
        slot_bytes = 2 * (16 * self.block_size + 128)
        more = ((0, (n - self.n) // 64), (0, (k - self.k) // self.block_size * slot_bytes))
        return np.pad(strips, more).ravel()


class Recording:
    def __init__(self, path: Path) -> None:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] != 1:
            raise ValueError("it is of a later npuc; use the device_check.py of that release")
        self.build = ", ".join(
            f"{key} {fields[key]}" for key in ("target", "strategy", "kernels") if fields[key]
        )
        self.tokens = np.array(fields["tokens"], np.int32)
        self.steps = np.split(self.tokens, range(fields["prefill"], len(self.tokens)))
        self.logits = np.stack([decode(row, "<f4") for row in fields["logits"]])
        self.cpu_errors = np.array(fields["cpu_errors"], np.float64)
        self.has_experts = bool(fields["has_experts"])
        self.packer = [PackerCase.parse(entry) for entry in fields["packer"]]
        if not len(self.steps) == len(self.logits) == len(self.cpu_errors):
            raise ValueError("its tokens, logits and errors differ in number")


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        model = json.loads((folder / "genai_config.json").read_bytes())["model"]
        session = model["decoder"].get("session_options", {})
        self.providers = [name for entry in session.get("provider_options", []) for name in entry]
        # Whether it runs on npuc's operator library, as it did for the recording.
        self.is_reference = "custom_ops_library" in session and not self.providers


def say_versions() -> None:
    say("system", f"{platform.platform()}, {platform.processor() or platform.machine()}")
    packages = {
        f"{each.name} {each.version}"
        for each in importlib.metadata.distributions()
        if (each.name or "").lower().startswith(("onnxruntime", "ryzen", "npuc", "numpy"))
    }
    say("python", ", ".join([platform.python_version(), *sorted(packages)]))
    for variable in ("RYZEN_AI_INSTALLATION_PATH", "RYZENAI_EP_PATH"):
        if variable in os.environ:
            say("setting", f"{variable}={os.environ[variable]}")


def replay(genai: Any, bundle: Bundle, recording: Recording) -> Array:
    """The logits of each step's last position."""
    config = genai.Config(str(bundle.folder))
    # The runtime masks its padding token and stops at an end token, so name one that is not used.
    unused = min(set(range(len(recording.tokens) + 1)) - set(recording.tokens.tolist()))
    config.overlay(json.dumps({"model": {"pad_token_id": unused, "eos_token_id": unused}}))
    model = genai.Model(config)
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(max_length=len(recording.tokens) + 1, do_sample=False)
    generator = genai.Generator(model, parameters)
    rows = []
    for tokens in recording.steps:
        generator.append_tokens(tokens)
        rows.append(np.array(generator.get_logits(), np.float64).ravel())
    return np.stack(rows)


def check_logits(genai: Any, bundle: Bundle, recording: Recording) -> bool:
    try:
        actual = replay(genai, bundle, recording)
    except Exception as error:  # The runtime's errors have no narrower base class.
        say("logits", f"FAILED: the bundle does not run: {error}")
        return False
    expected = recording.logits
    if actual.shape != expected.shape:
        say("logits", f"FAILED: they are {actual.shape}, and the recording's {expected.shape}")
        return False
    errors = np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1)
    say("errors", f"prefill {errors[0]:.3g}, decode " + " ".join(f"{e:.3g}" for e in errors[1:]))
    agreed = int((actual.argmax(axis=1) == expected.argmax(axis=1)).sum())
    say("top-1", f"{agreed} of {len(errors)} positions agree")

    margin = LIBRARY_MARGIN if bundle.is_reference else DEVICE_MARGIN
    figures: dict[str, tuple[Any, Any]] = {
        "median": (np.median(errors), np.median(recording.cpu_errors))
    }
    if recording.has_experts:
        # A near tie may send any one token to another expert, so the worst position says little.
        figures["prefill"] = (errors[0], max(recording.cpu_errors[0], EXPERT_SWITCH / margin))
    else:
        figures["worst"] = (errors.max(), recording.cpu_errors.max())
    held = bool(np.isfinite(errors).all())
    for name, (figure, on_cpu) in figures.items():
        limit = margin * max(on_cpu, LEAST_ERROR)
        verdict = "ok" if figure <= limit else "FAILED"
        say("logits", f"{verdict}: {name} relative L2 error {figure:.3g} (limit {limit:.3g})")
        held &= bool(figure <= limit)
    return held


def compare_packing(dispatch: Any, case: PackerCase) -> str | None:
    """How AMD's bytes differ from npuc's, if they do."""
    attributes = dispatch.Attributes()
    settings = {"K": case.k, "N": case.n, "block_size": case.block_size, "mladf_version": "v2"}
    settings |= {"asymmetric_quant": True, "bias_en": case.has_bias, "lora": False}
    for key, value in settings.items():
        attributes.set(key, value)
    pack = dispatch.matmulnbits.matmulnbits_pack_const_float32
    blob, size, k, n = pack(*case.operands, attributes)
    theirs = np.frombuffer(bytes(blob), np.uint8)[:size]
    ours = case.padded_to(k, n)
    if len(theirs) != len(ours):
        return f"AMD's {k} x {n} blob has {len(theirs)} bytes, and npuc's {len(ours)}"
    wrong = np.flatnonzero(theirs != ours)
    return f"{len(wrong)} bytes of {k} x {n} differ, from byte {wrong[0]}" if len(wrong) else None


def check_packer(cases: list[PackerCase]) -> bool:
    if not cases:
        return True
    try:
        dispatch = importlib.import_module("ryzenai_dynamic_dispatch")
        if not hasattr(dispatch, "matmulnbits"):
            importlib.import_module("ryzenai_dynamic_dispatch.matmulnbits")
    except (ImportError, OSError) as error:
        say("packer", f"not compared, since AMD's packer cannot be imported: {error}")
        return True
    held = True
    for case in cases:
        name = f"blocks of {case.block_size}" + (" with a bias" if case.has_bias else "")
        try:
            difference = compare_packing(dispatch, case)
        except Exception as error:  # Another release may have another interface.
            say("packer", f"not compared: {name}: {type(error).__name__}: {error}")
            continue
        if difference is None:
            say("packer", f"ok: {name}")
        elif case.is_used:
            say("packer", f"FAILED: {name}: {difference}")
            held = False
        else:
            say("packer", f"note: {name}, which this bundle does not use: {difference}")
    return held


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("bundle", type=Path, help="the bundle's folder")
    parser.add_argument("recording", type=Path, help="the file of npuc validate --record")
    arguments = parser.parse_args()
    try:
        subject = f"{arguments.bundle} is no bundle"
        bundle = Bundle(arguments.bundle)
        subject = f"{arguments.recording} is no recording"
        recording = Recording(arguments.recording)
        subject = "onnxruntime-genai cannot be imported; activate AMD's Python environment"
        genai = importlib.import_module("onnxruntime_genai")
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ImportError) as error:
        parser.error(ascii(f"{subject} ({type(error).__name__}: {error})")[1:-1])

    say_versions()
    say("bundle", recording.build)
    say("runs on", ", ".join(bundle.providers) or "the CPU, so this says nothing of an NPU")
    held = check_packer(recording.packer)
    held &= check_logits(genai, bundle, recording)
    say("verdict", "PASS" if held else "FAIL")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
