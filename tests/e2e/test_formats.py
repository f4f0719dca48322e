"""Bundles of every released format keep opening. Those in formats/ are never written again."""

from pathlib import Path

import pytest
from helpers import Bundle, npuc, validate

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
