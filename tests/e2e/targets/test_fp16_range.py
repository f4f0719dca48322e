"""Models whose values pass 65504, on the targets that compute in fp16."""

import numpy as np
import pytest
from helpers import TARGETS, TINY_LLAMA, npuc, validate
from outliers import outlier_checkpoint
from tiny_files import seeded_tensors

from scripts.llama_shapes import Llama

IN_FP16 = sorted({"qnn", "openvino", "coreml"} & set(TARGETS))
pytestmark = pytest.mark.parametrize("target", IN_FP16)
SHORT = ("--max-seq-len", 128)


def shift_of(bundle):
    return bundle.manifest["options"]["changes"]["residual_shift"]


def with_massive_activations(folder, gate=1):
    tensors = seeded_tensors(Llama(), "checkpoint")
    tensors["model.layers.0.mlp.down_proj.weight"] *= 500
    tensors["model.layers.0.mlp.up_proj.weight"] *= 1000 * gate
    return outlier_checkpoint(folder, tensors)


def gemma_with_large_gains(folder):
    tensors = seeded_tensors(Llama(), "checkpoint") | {"lm_head.weight": ...}
    for layer in range(2):
        tensors[f"model.layers.{layer}.pre_feedforward_layernorm.weight"] = np.zeros(
            128, np.float32
        )
        tensors[f"model.layers.{layer}.post_feedforward_layernorm.weight"] = np.full(
            128, 3e4, np.float32
        )
    config = {
        "model_type": "gemma2",
        "head_dim": 32,
        "query_pre_attn_scalar": 32,
        "tie_word_embeddings": True,
    }
    config |= {"attn_logit_softcapping": None, "final_logit_softcapping": None, "hidden_act": ...}
    return outlier_checkpoint(folder, tensors, config)


def test_the_residual_is_scaled_as_far_as_a_run_shows(fresh, build, target):
    source = with_massive_activations(fresh("checkpoint"))
    bundle = build(source, "--target", target, *SHORT)
    assert shift_of(bundle) > 0
    validate(bundle, source)
    unscaled = build(source, "--target", target, *SHORT, "--skip-pass", "scale_residual")
    assert "overflows fp16" in validate(unscaled, source, exit_code=1)["first_failure"]["message"]


@pytest.mark.parametrize("is_export", [False, True])
def test_large_gains_show_the_need_with_no_run(fresh, build, target, is_export):
    source = gemma_with_large_gains(fresh("checkpoint"))
    if is_export:
        source = build(
            source, "--target", "onnx", "--symmetric", "--head", "int4", "--embedding", "float"
        ).folder
    bundle = build(source, "--target", target, *SHORT, "--no-calibrate")
    assert shift_of(bundle) > 0
    validate(bundle, source)


def test_a_model_in_range_is_not_scaled(build, target):
    assert shift_of(build(TINY_LLAMA, "--target", target, *SHORT, "--requantize")) == 0


@pytest.mark.parametrize(("gate", "overflows"), [(1, False), (100, True)])
def test_eval_and_run_name_an_overflow_that_remains(
    fresh, build, tmp_path, target, gate, overflows
):
    source, text = with_massive_activations(fresh("checkpoint"), gate), tmp_path / "text.txt"
    bundle = build(source, "--target", target, *SHORT)
    text.write_text("The quick brown fox jumps over the lazy dog.")
    for command in (
        ("eval", bundle.folder, "--against", source, "--text", text, "--layer-tokens", 0),
        ("run", bundle.folder, "Hello", "--max-tokens", 2),
    ):
        result = npuc(*command)
        assert ("overflows the NPU's fp16" in result.stdout + result.stderr) == overflows
