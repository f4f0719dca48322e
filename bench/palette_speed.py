"""Palettizing a trained model, against coremltools' k-means on the same weights."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from bench.measure import Setup, compiling, race, verdict

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Bits, and channels for each palette.
SETTINGS = [(8, 0), (6, 0), (4, 16)]


def with_coremltools(source: Path, bits: int, group: int) -> tuple[float, float]:
    """The seconds of its k-means alone, and the squared error."""
    from coremltools.models.neural_network import quantization_utils
    from safetensors.torch import load_file

    seconds = error = 0.0
    for name, tensor in load_file(source / "model.safetensors").items():
        if "_proj" not in name:
            continue
        weights = tensor.half().numpy()
        for part in weights.reshape(len(weights) // (group or len(weights)), -1):
            start = time.perf_counter()
            entries, indices = quantization_utils._get_kmeans_lookup_table_and_weight(
                bits, part, force_kmeans1d=True
            )
            seconds += time.perf_counter() - start
            error += np.sum((entries.astype(np.float16)[indices] - part.astype(np.float64)) ** 2)
    return seconds, error


def error_of_bundle(bundle: Path, exact: Path) -> float:
    """The squared error, as coremltools decodes the two packages."""
    import coremltools
    from coremltools.converters.mil.frontend.milproto.load import load

    def linears(folder: Path) -> list[Any]:
        model = coremltools.models.MLModel(str(folder / "model.mlpackage"), skip_model_load=True)
        program = load(model.get_spec(), 9, model.weights_dir)
        return list(program.functions["main"].find_ops(op_type="linear"))

    def weights_of(linear: Any) -> Any:
        stored = linear.weight.val
        dense = linear.weight.op.materialized_val_inference() if stored is None else stored
        return dense.astype(np.float64)

    return sum(
        float(np.sum((weights_of(ours) - weights_of(own)) ** 2))
        for ours, own in zip(linears(bundle), linears(exact), strict=True)
    )


def run(setup: Setup) -> bool:
    from huggingface_hub import snapshot_download

    source = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"]))
    exact, bundle = setup.scratch / "exact", setup.scratch / "bundle"
    # Calibration would rescale some matrices, and the head has bits of its own.
    target = (
        "--target",
        "coreml",
        "--stateless",
        "--no-calibrate",
        "--head",
        "float",
        "--threads",
        "1",
        "--force",
    )
    compiling("", source, exact, *target, "--palettize", "none").run()
    held = True
    for bits, group in SETTINGS:
        flags = ["--palettize", str(bits)]
        flags += ["--palette-group", str(group)] if group else []
        npuc = compiling(" ".join(flags), source, bundle, *target, *flags)
        race([npuc], setup.rounds)
        npuc.run()
        seconds, theirs = with_coremltools(source, bits, group)
        speed, excess = seconds / npuc.median, error_of_bundle(bundle, exact) / theirs - 1
        held &= verdict(
            f"{speed:.1f}x as fast as coremltools' {seconds:.1f} s (at least 10)", speed >= 10
        )
        held &= verdict(f"{excess:+.2%} squared error (at most 2%)", excess <= 0.02)
    return held
