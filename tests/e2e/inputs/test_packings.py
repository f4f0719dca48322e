"""Quantized checkpoints, as each tool's own package writes them."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import (
    ROOT,
    UNQUANTIZED,
    assert_fully_fused,
    last_logits,
    npuc,
    relative_error,
    validate,
)
from test_checkpoints import seeded

pytestmark = pytest.mark.download

CASES = [
    "awq-32", "awq-128", "gptq", "gptq-v2-symmetric", "gptq-by-channel", "gptq-activation-order", "gptq-3-bit",
    "compressed-symmetric", "compressed", "compressed-by-channel", "quark", "quark-signed", "quark-in-order",
]  # fmt: skip


@pytest.fixture(scope="module")
def quantized(tmp_path_factory):
    root = tmp_path_factory.mktemp("quantized")
    seeded("Llama", {"intermediate_size": 384}).save_pretrained(root / "float")
    command = [
        sys.executable,
        ROOT / "tests/e2e/quantize_with_tools.py",
        root / "float",
        root,
    ]
    settings = {
        "PYTHONPATH": str(ROOT / ".dev/quantizers"),
        "TORCHDYNAMO_DISABLE": "1",
        "TORCH_EXTENSIONS_DIR": str(root),
    }
    subprocess.run(command, check=True, cwd=root, env=os.environ | settings)
    return root


@pytest.mark.parametrize("name", CASES)
def test_values_are_kept_exactly(quantized, build, name):
    source = quantized / name
    stock = build(source, *UNQUANTIZED)
    assert stock.operators["MatMulNBits"] == 14
    assert relative_error(np.load(source / "logits.npy"), last_logits(stock.folder)) < 1e-5
    bundle = build(source)
    assert [each["name"] for each in bundle.report["quantization"]["tensors"]] == ["lm_head.weight"]
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    if name != "gptq-activation-order":
        assert_fully_fused(bundle)
    validate(bundle, source)
    counts = [
        json.loads(npuc("inspect", each, "--json").stdout)["weights"]["parameters"]
        for each in (source, quantized / "float")
    ]
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    "name", ["gptq-8-bit", "compressed-8-bit", "compressed-int8", "compressed-fp8"]
)
def test_wider_values_are_decoded(quantized, build, name):
    stock = build(quantized / name, *UNQUANTIZED)
    assert (
        relative_error(np.load(quantized / name / "logits.npy"), last_logits(stock.folder)) < 1e-5
    )
