"""The calibration that every float source gets, judged by stock ONNX Runtime."""

import os

import numpy as np
import onnx
import pytest
from helpers import TARGETS, TINY_LLAMA, UNQUANTIZED, contents, editing, npuc, reseal, validate
from onnx import TensorProto, numpy_helper
from outliers import loss, outlier_checkpoint, record_of, warns, with_outliers
from tiny_files import write_checkpoint, write_tiny_gguf

from bench.inputs import checkpoint
from scripts.gguf_writer import GgufTensor
from scripts.llama_shapes import Llama

STOCK = ("--target", "onnx")


@pytest.fixture
def source(fresh):
    return outlier_checkpoint(fresh("checkpoint"), with_outliers(12))


@pytest.mark.parametrize("flags", [(), ("--block-size", 128), ("--symmetric",)], ids=str)
def test_the_default_loses_less_than_rounding_to_nearest(source, build, flags):
    exact = build(source, *UNQUANTIZED).folder
    plain, nearest = (build(source, *STOCK, *flags, *more) for more in ((), ("--no-calibrate",)))
    assert loss(exact, plain) < 0.95 * loss(exact, nearest)
    assert plain.operators == nearest.operators
    assert (record_of(plain)["own_tokens"], record_of(plain)["matrices"]) == (64, {})
    assert "calibration" not in nearest.manifest["options"]


@pytest.mark.parametrize("target", TARGETS)
def test_every_target_is_calibrated_and_validates(source, build, target):
    bundles = [build(source, "--target", target, "--threads", threads) for threads in (1, 5)]
    assert record_of(bundles[0])["own_tokens"] == 64
    # Palettes get channel scales only against outliers.
    assert target == "coreml" or len(record_of(bundles[0])["channel_scales"]) >= 8
    assert contents(bundles[0].folder) == contents(bundles[1].folder)
    validate(bundles[0], source)


def test_a_model_with_no_tokenizer_gets_seeded_tokens(fresh, build):
    source = write_checkpoint(fresh("checkpoint"), tensors=with_outliers(12))
    exact, bundle = build(source, *UNQUANTIZED).folder, build(source, *STOCK)
    assert (record_of(bundle)["own_tokens"], record_of(bundle)["sampled_tokens"]) == (0, 64)
    assert loss(exact, bundle) < 0.8 * loss(exact, build(source, *STOCK, "--no-calibrate"))


def test_a_model_that_cannot_run_is_rounded_to_nearest_with_a_warning(source, fresh, build):
    output, missing = fresh("bundle"), os.environ | {"NPUC_ONNXRUNTIME": str(fresh("library"))}
    said = npuc("compile", source, "-o", output, *STOCK, env=missing).stdout
    assert "cannot be run, so it is not calibrated" in said
    nearest = build(source, *STOCK, "--no-calibrate").folder
    assert contents(output)["model.onnx.data"] == contents(nearest)["model.onnx.data"]
    said = npuc("compile", source, "-o", fresh("bundle"), "--no-calibrate", env=missing).stdout
    assert "cannot be run" not in said


def test_activations_that_are_not_finite_are_not_used(fresh, build):
    broken = {"model.layers.1.post_attention_layernorm.weight": np.full(128, 3e37, np.float32)}
    bundle = build(write_checkpoint(fresh("checkpoint"), tensors=broken), *STOCK)
    assert warns(bundle, "cannot be run")
    assert "calibration" not in bundle.manifest["options"]


def test_a_source_with_blocks_is_left_alone(build):
    bundles = [build(TINY_LLAMA, *STOCK, *flags) for flags in ((), ("--no-calibrate",))]
    assert contents(bundles[0].folder) == contents(bundles[1].folder)


def test_a_second_rounding_says_what_it_costs(fresh, build):
    values = np.random.default_rng(0).integers(0, 256, (128 * 4, 32), np.uint8)
    blocks = b"".join(np.float16(1e-3).tobytes() + row.tobytes() for row in values)
    tensors = {"blk.0.attn_q.weight": GgufTensor((128, 128), "Q8_0", blocks)}
    gguf = write_tiny_gguf(fresh("model").with_suffix(".gguf"), tensors=tensors)
    bundle = build(gguf, *STOCK)
    assert warns(bundle, "Q8_0 weights in 1 matmul are rounded a second time, which adds an error")
    assert warns(bundle, "float checkpoint is the better input")
    assert not warns(build(write_tiny_gguf(fresh("floats").with_suffix(".gguf"))), "second time")


@pytest.mark.parametrize("target", sorted({"onnx", "qnn", "openvino"} & set(TARGETS)))
def test_a_tied_head_with_outliers_is_balanced_and_stays_tied(fresh, build, target):
    tensors = with_outliers() | {"lm_head.weight": ...}
    tensors["model.norm.weight"][[3, 70]] *= 60
    tensors["model.norm.weight"] *= 0.1
    source = write_checkpoint(fresh("checkpoint"), {"tie_word_embeddings": True}, tensors)
    flags = ("--target", target, "--keep-float", "proj")
    bundle = build(source, *flags)
    assert any(
        "shares the blocks" in note for each in bundle.report["passes"] for note in each["notes"]
    )
    assert any("embed_tokens" in name for name in record_of(bundle)["channel_scales"])
    validate(bundle, source)
    if target == "onnx":
        exact = build(source, *UNQUANTIZED).folder
        head, nearest = (
            build(source, *flags, "--embedding", "float", *more)
            for more in ((), ["--no-calibrate"])
        )
        assert loss(exact, head) < 0.8 * loss(exact, nearest)


def test_validation_finds_a_changed_weight(source, build):
    bundle = build(source, *STOCK)
    with editing(bundle.folder) as editor:
        name = "model.layers.1.mlp.up_proj.weight.quants"
        (quants,) = (
            numpy_helper.to_array(t).copy() for t in editor.graph.initializer if t.name == name
        )
        quants.flat[100] ^= 1
        editor.put(name, quants)
    reseal(bundle.folder, bundle.manifest)
    assert "up_proj" in validate(bundle, source, exit_code=1)["first_failure"]["message"]


@pytest.mark.parametrize("target", sorted({"onnx", "qnn"} & set(TARGETS)))
def test_scales_and_kept_matrices_are_stored_in_16_bits(fresh, build, target):
    source = checkpoint(Llama(layers=1, hidden=256, intermediate=512), fresh("bf16"))
    bundle = build(source, "--target", target, "--keep-float", "o_proj", "--max-seq-len", 128)
    tensors = [
        tensor
        for file in bundle.folder.glob("*.onnx")
        for tensor in onnx.load(file, load_external_data=False).graph.initializer
        if "o_proj.weight" in tensor.name or "up_proj.weight.scales" in tensor.name
    ]
    assert len(tensors) >= 2
    assert {tensor.data_type for tensor in tensors} == {TensorProto.BFLOAT16}
    weights = sum(file.stat().st_size for file in bundle.folder.glob("*.data"))
    assert weights < (source / "model.safetensors").stat().st_size / 2
    validate(bundle, source)
