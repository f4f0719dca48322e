"""Judges a build by stock ONNX Runtime, coremltools and OpenVINO, with none of npuc's validation."""

import json
import shutil

import intel_plugins
import numpy as np
import onnx
from helpers import TARGETS, npuc, relative_error
from qnn_runtimes import logits_on_cpu

from scripts.decoding import Decoding

# Their flags, and how far their arithmetic may move an output.
BUILDS = {
    "hybrid": (["--strategy", "hybrid"], 0.04),
    "npu": (["--strategy", "npu"], 0.04),
    "onnx": (["--target", "onnx", "--quantize", "none"], 0.005),
    "coreml": (
        ["--target", "coreml", "--stateless", "--palettize", "none", "--max-seq-len", "8"],
        0.01,
    ),
}
if "coreml" not in TARGETS:
    del BUILDS["coreml"]
STEPS = [[3, 17, 8], [25], [11]]


def outputs_of(folder, steps):
    decoding = Decoding(folder)
    return [{"logits": decoding.step(np.array([step]))[:, -1], **decoding.others} for step in steps]


def outputs_of_source(source, steps):
    """ONNX Runtime refuses repeated node names, so it gets none."""
    copy = shutil.copytree(source, source.with_name(f"{source.name}-unnamed"), dirs_exist_ok=True)
    model = onnx.load(copy / "model.onnx", load_external_data=False)
    for node in model.graph.node:
        node.name = ""
    onnx.save(model, copy / "model.onnx")
    return outputs_of(copy, steps)


def outputs_of_packages(folder, steps):
    from coreml_folding import Package

    from python.npuc.device_check import StatelessDecoder

    decoder = StatelessDecoder(folder, Package)
    return [{"logits": decoder.step(token)[None]} for [token] in steps]


def judge(source, kind, *more_flags):
    """Gives the report of a build that computes what its source does, or the reason for a refusal."""
    flags, limit = BUILDS[kind]
    bundle = source.with_name(f"{source.name}-{kind}")
    result = npuc(
        "compile",
        source,
        "-o",
        bundle,
        "--force",
        "--verify-each",
        *flags,
        *more_flags,
        exit_code=None,
    )
    if result.returncode != 0:
        assert result.returncode == (2 if kind == "coreml" else 1), result.stderr
        assert "does not cover" in result.stderr or "nothing could be offloaded" in result.stderr, (
            result.stderr
        )
        return result.stderr
    steps = STEPS[1:] if kind == "coreml" else STEPS
    actual = (outputs_of_packages if kind == "coreml" else outputs_of)(bundle, steps)
    report = json.loads((bundle / "report.json").read_text())
    is_pruned = any("last position only" in each for each in report["warnings"])
    for ours, theirs in zip(actual, outputs_of_source(source, steps), strict=True):
        assert ours.keys() == theirs.keys() or any(
            "no outputs but" in each for each in report["warnings"]
        )
        for name, value in ours.items():
            expected = np.float64(theirs[name])
            # The head's own result may be an output too, beside the logits that follow from it.
            if is_pruned and name.startswith("logits/"):
                expected = expected[:, -1:]
            assert (value.shape, value.dtype == theirs[name].dtype or kind == "coreml") == (
                expected.shape,
                True,
            ), name
            assert np.linalg.norm(value - expected) <= limit * np.linalg.norm(expected), name
    return report


def judge_static(source, target):
    """For qnn and openvino, which give only logits. Gives the reason for a refusal, or None."""
    bundle = source.with_name(f"{source.name}-{target}")
    result = npuc(
        "compile", source, "-o", bundle, "--verify-each", "--target", target, exit_code=None
    )
    if result.returncode != 0:
        assert "does not cover" in result.stderr or "nothing could be offloaded" in result.stderr, (
            result.stderr
        )
        return result.stderr
    actual = (
        logits_on_cpu(bundle, STEPS)
        if target == "qnn"
        else intel_plugins.last_logits(bundle, STEPS, "cpu")
    )
    expected = np.concatenate([step["logits"] for step in outputs_of_source(source, STEPS)])
    assert relative_error(expected, actual) < 0.01
    npuc("validate", bundle, "--against", source)
    return None
