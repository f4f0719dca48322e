"""A trained model, exported by the model builder."""

import subprocess

import pytest
from helpers import ROOT, answer, validate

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


def test_it_validates_despite_its_outliers(smollm2, build):
    bundle = build(smollm2, "--attributes", "prune_logits=false")
    for seed in range(3):
        result = validate(bundle, smollm2, "--seed", seed, "--prefill", 24)
        assert result["logits"]["kl_divergence"] < 0.01


@pytest.mark.parametrize("strategy", ["hybrid", "npu"])
def test_stock_genai_answers_from_a_moved_bundle(smollm2, build, tmp_path, strategy):
    bundle = build(smollm2, "--runtime", "reference", "--strategy", strategy)
    validate(bundle, smollm2)
    moved = bundle.folder.rename(tmp_path / "moved bundle")
    assert "Paris" in answer(moved)
