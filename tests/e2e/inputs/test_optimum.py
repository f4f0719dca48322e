"""Exports that Optimum makes, and models from the hub that are no such decoder."""

import json
import os
import subprocess
import sys

import hub
import pytest
from helpers import (
    ROOT,
    SIZES,
    UNQUANTIZED,
    answer,
    assert_fully_fused,
    attentions,
    layers_of,
    logit_error,
    validate,
)

pytestmark = pytest.mark.download


def export_with_optimum(folder, *model):
    command = [sys.executable, ROOT / "tests/e2e/export_with_optimum.py", folder, *model]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(ROOT / ".dev/optimum")})
    return folder


FAMILIES = [
    ("Mistral", {"sliding_window": 4}, [4, 4]),
    ("Qwen3", {"head_dim": 64}, [-1, -1]),
    ("Phi3", {"original_max_position_embeddings": 256, "partial_rotary_factor": 0.5}, [-1, -1]),
    ("Gemma2", {"head_dim": 64, "sliding_window": 4, "query_pre_attn_scalar": 48, "final_logit_softcapping": 6.0}, [4, -1]),
]  # fmt: skip


@pytest.mark.parametrize(
    ("family", "config", "windows"), FAMILIES, ids=[each[0] for each in FAMILIES]
)
def test_family(build, tmp_path, family, config, windows):
    source = export_with_optimum(tmp_path / "export", family, json.dumps(SIZES | config))
    raised = build(source, *UNQUANTIZED)
    assert [each["local_window_size"] for each in attentions(raised)] == windows
    assert logit_error(source, raised) < 1e-4
    bundle = build(source)
    assert_fully_fused(bundle)
    validate(bundle, source)


@pytest.mark.slow
def test_a_chat_model(best_chat_model, build, tmp_path):
    source = export_with_optimum(tmp_path / "export", best_chat_model)
    layers = layers_of(best_chat_model)
    raised = build(source, *UNQUANTIZED)
    assert len(attentions(raised)) == layers
    assert logit_error(source, raised) < 1e-4
    assert "Paris" in answer(raised.folder)
    bundle = build(source, "--runtime", "reference")
    assert_fully_fused(bundle, layers)
    validate(bundle, source)
    assert "Paris" in answer(bundle.folder)


def test_distilgpt2(build, tmp_path):
    source = export_with_optimum(
        tmp_path / "export",
        hub.snapshot(
            "distilbert/distilgpt2",
            ["config.json", "generation_config.json", "tokenizer*.json", "model.safetensors"],
        ),
    )
    assert logit_error(source, build(source, *UNQUANTIZED)) < 1e-4
    bundle = build(source)
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    validate(bundle, source)
    # AMD's NPU takes the head only in 4 bits, which GPT-2's does not survive uncalibrated.
    result = validate(build(source, "--no-calibrate"), source, exit_code=1)
    assert "ruins a model" in result["first_failure"]["message"]
