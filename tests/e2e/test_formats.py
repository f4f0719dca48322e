"""Bundles of every released format keep opening. Those in formats/ are never written again."""

import shutil
from pathlib import Path

import pytest
from helpers import Bundle, npuc, tampering, validate

FORMATS = Path(__file__).parent / "formats"
# The last two were written by commit c3a78ad: one quantized, and one with what v2 no longer allows.
SOURCES = {
    "1-hybrid": "source",
    "1-npu": "source",
    "1-quantized": "checkpoint",
    "1-experts": "experts",
}


@pytest.mark.parametrize("name", SOURCES)
def test_an_earlier_bundle_validates(name):
    assert validate(Bundle(FORMATS / name), FORMATS / SOURCES[name])["logits"]["positions"] == 9
    assert "attention in 1 of 1 layer" in npuc("inspect", FORMATS / name).stdout


@pytest.mark.parametrize("copy", ["npu", "gpu"])
def test_a_changed_weight_in_an_earlier_quantized_bundle_is_found(tmp_path, copy):
    bundle = Bundle(shutil.copytree(FORMATS / "1-quantized", tmp_path / "bundle"))
    head = bundle.manifest["blobs"][-1]["node"]
    with tampering(bundle) as tamperer:
        # The head's first tensor has the GPU's quants. Its last has the NPU's tiles.
        weights = tamperer.tensor(head, 0 if copy == "gpu" else -1)
        weights[len(weights) // 2 + 256] ^= 0x08
    assert not validate(bundle, FORMATS / "checkpoint", exit_code=1)["ok"]
