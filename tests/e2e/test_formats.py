"""Bundles of every released format keep opening. Those in formats/ are never written again."""

from pathlib import Path

import pytest
from helpers import Bundle, validate

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("name", ["1-hybrid", "1-npu"])
def test_an_earlier_bundle_validates(name):
    assert validate(Bundle(FORMATS / name), FORMATS / "source")["logits"]["positions"] == 9
