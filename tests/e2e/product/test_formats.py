"""Bundles of every release keep opening. Those in formats/ are never written again."""

import json
import shutil

import pytest
from helpers import ROOT, TARGETS, Bundle, npuc, tampering, validate

FORMATS = ROOT / "tests/e2e/formats"
# Of the release at commit 0546c34, with the tokens that it answered "Hello" with.
USUAL = [226, 51, 101, 20, 263, 212]
PALETTIZED = [226, 6, 25, 119, 113, 185]
ANSWERS = {
    "0546c34/v1-default": USUAL,
    "0546c34/v2-hybrid": USUAL,
    "0546c34/v2-npu": USUAL,
    "0546c34/v2-basic": USUAL,
    "0546c34/calibrated": [226, 200, 213, 259, 249, 145],
    "0546c34/qnn": USUAL,
    "0546c34/qnn-fused": USUAL,
    "0546c34/qnn-cpu": USUAL,
    "0546c34/openvino": [226, 6, 145, 122, 84, 97],
    "0546c34/coreml-step": PALETTIZED,
    "0546c34/coreml-stateful": PALETTIZED,
    "0546c34/onnx": USUAL,
    "0546c34/int8": USUAL,
}
# 1-quantized and 1-experts are of commit c3a78ad, and the latter has what later runtimes lack.
SOURCES = {
    "1-hybrid": "source",
    "1-npu": "source",
    "1-quantized": "checkpoint",
    "1-experts": "experts",
    "0546c34/raised": "plain",
    **dict.fromkeys(ANSWERS, "chat"),
}


def stored(name):
    bundle = Bundle(FORMATS / name)
    if bundle.manifest["target"] not in TARGETS:
        pytest.skip("this build lacks the bundle's target")
    return bundle


def test_every_stored_bundle_is_listed():
    folders = {each.parent for each in FORMATS.rglob("manifest.json")}
    assert folders == {FORMATS / name for name in SOURCES}


@pytest.mark.parametrize("name", SOURCES)
def test_a_stored_bundle_meets_its_expectations(name):
    expectations = FORMATS / f"{name}.expect.json"
    result = validate(stored(name), FORMATS / SOURCES[name], "--expect", expectations)
    assert result["logits"]["positions"] >= 9
    assert result["checks"][-1]["name"] == "expect"


@pytest.mark.parametrize("name", SOURCES)
def test_a_stored_bundle_can_be_inspected(name):
    bundle = stored(name)
    inspection = json.loads(npuc("inspect", bundle.folder, "--json").stdout)
    assert inspection["report"]["passes"][0]["name"] == bundle.report["passes"][0]["name"]
    assert inspection["report"]["memory"].items() >= bundle.report["memory"].items()
    assert inspection["weights"]["bytes"] > 0
    assert "KV cache" in npuc("inspect", bundle.folder).stdout


@pytest.mark.parametrize("name", ["1-hybrid", "1-npu"])
def test_the_offload_of_the_first_reports_is_inferred(name):
    assert "attention in 1 of 1 layer" in npuc("inspect", FORMATS / name).stdout


@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_bundle_answers_as_it_did(name):
    answer = npuc("run", stored(name).folder, "Hello", "--greedy", "--max-tokens", 6, "--json")
    assert json.loads(answer.stdout)["tokens"] == ANSWERS[name]


@pytest.mark.parametrize("copy", ["npu", "gpu"])
def test_a_changed_weight_in_an_earlier_quantized_bundle_is_found(tmp_path, copy):
    bundle = Bundle(shutil.copytree(FORMATS / "1-quantized", tmp_path / "bundle"))
    head = bundle.manifest["blobs"][-1]["node"]
    with tampering(bundle) as tamperer:
        # The head's first tensor has the GPU's quants. Its last has the NPU's tiles.
        weights = tamperer.tensor(head, 0 if copy == "gpu" else -1)
        weights[len(weights) // 2 + 256] ^= 0x08
    assert not validate(bundle, FORMATS / "checkpoint", exit_code=1)["ok"]
