"""Plain exports: float weights, and attention in small operators."""

import json
import shutil

import numpy as np
import onnx
import pytest
from helpers import (
    ALL_INT4,
    UNQUANTIZED,
    assert_fully_fused,
    attentions,
    editing,
    last_logits,
    logit_error,
    validate,
)

from scripts.decoding import Decoding

VARIANTS = [
    {},
    {"mask": "window"},
    {"masking": "where", "softcap": 2.0},
    {"has_mask_input": False},
    {"has_position_input": False},
    {"has_mask_input": False, "has_position_input": False, "mask": "window", "span": 1},
    {"rotated": 16},
    {"interleaved": True},
    {"interleaved": True, "rotated": 16, "has_position_input": False},
    {"packed": True},
    {"kv_heads": 4},
    {"heads": 3, "kv_heads": 1, "head_size": 64},
]


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_a_decoder_is_raised_and_then_fused(plain, build, options):
    source = plain(**options)
    raised = build(source, *UNQUANTIZED)
    assert len(attentions(raised)) == 2
    assert logit_error(source, raised, batch=2) < 1e-5
    assert any("left-padded" in warning for warning in raised.report["warnings"])
    validate(raised, source)
    bundle = build(source)
    if "softcap" in options:
        assert "it has a softcap" in bundle.misses("hybrid_llm_gqo")[0]
    elif "has_mask_input" in options:
        # The lengths then come from the cache's shape.
        assert "past and present in one buffer" in bundle.misses("hybrid_llm_gqo")[0]
    else:
        assert_fully_fused(bundle)
    validate(bundle, source)


@pytest.mark.parametrize(("span", "window"), [(4, 4), (100, 100), (8191, 8191), (8192, -1)])
def test_a_window_is_found_however_long(plain, build, span, window):
    raised = build(plain(mask="window", span=span, context=8192), *UNQUANTIZED)
    assert [each["local_window_size"] for each in attentions(raised)] == [window] * 2


LOOK_ALIKES = [
    ({"mask": "bidirectional"}, "raise_attention", "lets a token see later ones"),
    ({"mask": "prefix"}, "raise_attention", "lets a token see later ones"),
    ({"mask": "chunks", "span": 128}, "raise_attention", "neither causal nor a sliding window"),
    ({"has_position_bias": True}, "raise_attention", "as a position bias does"),
    ({"grouping": "tiled"}, "raise_attention", "repeated for a group of neighbours"),
    ({"head_size": 12}, "raise_attention", "multiples of 8"),
    ({"norm_axis": 1}, "raise_rms_norm", "normalizes over the axes [1]"),
    ({"rope_switch": 8}, "raise_rotary", "frequencies are others at position"),
]


@pytest.mark.parametrize(("options", "name", "reason"), LOOK_ALIKES, ids=str)
def test_a_look_alike_is_declined_and_keeps_its_results(plain, build, options, name, reason):
    source = plain(**options)
    raised = build(source, *UNQUANTIZED)
    assert raised.counts[name] == 0
    assert reason in raised.misses(name)[0]
    assert logit_error(source, raised) < 1e-5
    bundle = build(source, "--no-calibrate", *ALL_INT4)
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    if "norm_axis" in options:
        # The norm of one token alone is the sign of each element, which rounding can flip.
        assert "nothing can be concluded" in str(validate(bundle, source, exit_code=1)["checks"])
    else:
        validate(bundle, source)


def test_attention_weights_that_are_an_output_stay(plain, build):
    source = plain()
    with editing(source) as editor:
        editor.expose("weights.1", onnx.TensorProto.FLOAT)
    raised = build(source, *UNQUANTIZED)
    assert raised.counts["raise_attention"] == 1
    assert raised.misses("raise_attention") == [
        "the matrix of attention weights is also a graph output"
    ]
    assert "weights.1" in [each.name for each in raised.model.graph.output]
    assert logit_error(source, raised) < 1e-5
    validate(raised, source)
    config = json.loads((raised.folder / "genai_config.json").read_text())
    assert not config["search"]["past_present_share_buffer"]


def test_scores_that_are_rounded_on_purpose_stay(plain, build):
    source = plain()
    with editing(source) as editor:
        editor.interpose("weights.0", "Cast", "narrow", to=onnx.TensorProto.FLOAT16)
        editor.interpose("narrow:0", "Cast", "widen", to=onnx.TensorProto.FLOAT)
    raised = build(source, *UNQUANTIZED)
    assert raised.misses("raise_attention") == ["the matrix of attention weights is rounded to f16"]


def test_right_padding_gives_the_same_logits(plain, build):
    source = plain()
    tokens = np.arange(12).reshape(2, 6)
    mask = np.array([[1] * 6, [1] * 4 + [0] * 2])
    expected, actual = (Decoding(f) for f in (source, build(source, *UNQUANTIZED).folder))
    for decoding in (expected, actual):
        decoding.reset(batch=2)
    difference = expected.step(tokens, mask) - actual.step(tokens, mask)
    assert np.abs(difference[mask == 1]).max() < 1e-4


def test_the_config_is_made_from_the_graph(plain, build):
    source = plain(context=300)
    raised = build(source, *UNQUANTIZED)
    config = json.loads((raised.folder / "genai_config.json").read_text())
    decoder = config["model"]["decoder"]
    sizes = (
        "num_hidden_layers",
        "num_attention_heads",
        "num_key_value_heads",
        "head_size",
        "hidden_size",
    )
    assert [decoder[key] for key in sizes] == [2, 4, 2, 32, 128]
    assert (config["model"]["context_length"], config["model"]["eos_token_id"]) == (300, 2)
    assert config["search"]["past_present_share_buffer"]
    shared_buffer = last_logits(raised.folder, capacity=16)
    np.testing.assert_allclose(shared_buffer, last_logits(source), atol=1e-4)


def test_tables_are_as_long_as_asked_if_the_export_does_not_say(plain, build):
    source = plain()
    (source / "config.json").unlink()
    for flags, length in (((), 4096), (("--max-seq-len", 5000), 5000)):
        raised = build(source, *UNQUANTIZED, *flags)
        assert f"the rotary tables end at {length} positions" in raised.report["warnings"]


def test_an_export_below_its_repository_finds_the_config(plain, build):
    source = plain(context=300)
    (source / "onnx").mkdir()
    for file in source.glob("model.*"):
        shutil.move(file, source / "onnx")
    assert build(source / "onnx/model.onnx", *UNQUANTIZED).report["max_seq_len"] == 300


def test_a_stock_bundle_that_computes_otherwise_fails_validation(plain, build):
    result = validate(build(plain(), *UNQUANTIZED), plain(mask="window"), exit_code=1)
    (logits,) = (each for each in result["checks"] if each["name"] == "logits")
    assert "relative L2 error" in logits["failures"][0]["message"]


REAL_EXPORTS = [
    "llama-dynamo-opset18-eager-fp16",
    "llama-dynamo-opset18-sdpa-fp32",
    "llama-dynamo-opset23-sdpa-fp32",
    "llama-torchscript-opset14-eager-fp32",
    "llama-torchscript-opset18-sdpa-fp32",
    "qwen2-dynamo-opset23-sdpa-fp32",
    "qwen3-dynamo-opset18-sdpa-fp32",
    "qwen3-torchscript-opset18-eager-fp16",
    "qwen3-torchscript-opset18-sdpa-fp32",
    "llama-oga0.15.2-fp16-cuda",
    "llama-oga0.9.2-fp32-cpu",
    "llama-oga0.9.2-fp32-cuda",
]


@pytest.mark.parametrize("name", REAL_EXPORTS)
def test_real_export(shared, build, name):
    source = shared / "data/exports" / name
    raised = build(source, *UNQUANTIZED)
    assert len(attentions(raised)) == 2
    assert logit_error(source, raised) < (5e-3 if "fp16" in name else 1e-4)
    for strategy in ("hybrid", "npu"):
        bundle = build(source, "--strategy", strategy)
        assert_fully_fused(bundle)
        validate(bundle, source)
