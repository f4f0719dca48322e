"""A trained model, exported as the README says. Run with `./dev test -m download`."""

import subprocess

import pytest
from helpers import ROOT

pytestmark = pytest.mark.download


@pytest.fixture(scope="module")
def smollm2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smollm2")
    subprocess.run([ROOT / "examples/export_smollm2.sh", folder], check=True)
    return folder


def test_every_layer_is_on_the_npu(smollm2, build):
    bundle = build(smollm2)
    assert bundle.report["offload"]["layers"] == 31
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    assert bundle.operators["GQO"] == bundle.operators["SSMLP"] == 30
