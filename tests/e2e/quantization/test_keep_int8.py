"""--keep-int8, judged by stock ONNX Runtime."""

import numpy as np
import onnx
import pytest
from helpers import (
    TARGETS,
    UNQUANTIZED,
    editing,
    failures_of,
    logit_error,
    npuc,
    reseal,
    validate,
    with_exact_activations,
)
from onnx import numpy_helper
from outliers import with_outliers
from tiny_files import seeded_tensors, write_checkpoint

from scripts.llama_shapes import Llama

ONNX = ("--target", "onnx")
HEAD = seeded_tensors(Llama(), "checkpoint")["lm_head.weight"]


@pytest.fixture
def source(fresh):
    return write_checkpoint(fresh("checkpoint"))


@pytest.fixture
def tied(fresh):
    return write_checkpoint(fresh("tied"), {"tie_word_embeddings": True}, {"lm_head.weight": ...})


def test_the_head_has_the_nearest_values_and_its_error_is_reported(source, build):
    bundle = build(source, *ONNX, "--keep-int8", "lm_head")
    stored = {
        t.name: numpy_helper.to_array(t) for t in onnx.load(bundle.model_file).graph.initializer
    }
    values = stored["lm_head.weight.quants"].astype(np.float64) - 128
    head = (values * stored["lm_head.weight.scales"][..., None]).reshape(HEAD.shape)
    assert (np.abs(head - HEAD) <= np.abs(HEAD).max(axis=1, keepdims=True) / 253).all()
    (listed,) = [each for each in bundle.report["quantization"]["tensors"] if each.get("int8")]
    error = np.linalg.norm(head - HEAD) / np.linalg.norm(HEAD)
    assert listed["relative_error"] == pytest.approx(error, abs=1e-6)


def test_stock_onnx_runtime_looks_tokens_up_in_the_head(tied, build):
    flags = (*ONNX, "--keep-int8", ".")
    shared = with_exact_activations(build(tied, *flags, "--embedding", "int8"))
    assert shared.operators["GatherBlockQuantized"] == 1
    apart = with_exact_activations(build(tied, *flags, "--embedding", "float"))
    assert 0 < logit_error(apart.folder, shared) < 0.02


def formats_of(bundle):
    """The matrices in int8 and in int4, and the table's format."""
    tensors = (bundle.report["quantization"] or {}).get("tensors", [])
    in_int8 = sum(bool(each.get("int8")) for each in tensors)
    return in_int8, len(tensors) - in_int8, bundle.manifest["options"].get("embedding", "float")


@pytest.mark.parametrize(
    ("flags", "formats"),
    [
        ("--target onnx", (1, 14, "int8")),
        ("--target onnx --no-calibrate --head int4 --embedding float", (0, 15, "float")),
        ("--target onnx --head float", (0, 14, "int8")),
        ("--target onnx --embedding int4", (0, 15, "int4")),
        ("--target onnx --quantize int8", (15, 0, "int8")),
        ("--target onnx --quantize int8 --head int4", (14, 1, "int8")),
        ("--target onnx --keep-float .", (0, 0, "float")),
        ("--target onnx --quantize none", (0, 0, "float")),
        ("--target ryzenai", (0, 15, "int8")),
    ],
)
def test_which_weights_get_eight_bits(tied, build, flags, formats):
    bundle = build(tied, *flags.split())
    assert formats_of(bundle) == formats
    validate(bundle, tied)


def test_by_default_a_tied_table_is_stored_once(tied, build):
    assert build(tied, *ONNX).operators["GatherBlockQuantized"] == 1


def test_an_export_in_four_bits_keeps_its_float_table(export, build):
    assert formats_of(build(export(), *ONNX)) == (0, 0, "float")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--quantize none --head int8", "keeps the matrices"),
        ("--no-calibrate --calibrate", "excludes"),
        ("--no-calibrate --calibration-tokens 512", "excludes"),
    ],
)
def test_flags_that_contradict_each_other(tied, flags, cause):
    assert cause in npuc("compile", tied, "--dry-run", *flags.split(), exit_code=2).stderr


def test_validation_finds_a_changed_value_in_both_its_roles(tied, build):
    bundle = build(tied, *ONNX, "--keep-int8", "lm_head", "--embedding", "int8")
    with editing(bundle.folder) as editor:
        name = editor.node("/lm_head/MatMul").input[1]
        changed = editor.array(name).copy()
        changed.flat[-1] ^= 1
        editor.put(name, changed)
    reseal(bundle.folder, bundle.manifest)
    output = npuc("validate", bundle.folder, "--against", tied, exit_code=1).stdout
    assert f"column {len(HEAD) - 1}" in output and f"token {len(HEAD) - 1}" in output


def test_eight_bits_lose_a_tenth_as_much(source, build):
    exact = build(source, *UNQUANTIZED).folder
    eight = logit_error(exact, with_exact_activations(build(source, *ONNX, "--keep-int8", ".")))
    assert eight < 0.1 * logit_error(exact, with_exact_activations(build(source, *ONNX)))


@pytest.mark.parametrize("target", [each for each in TARGETS if each != "coreml"])
@pytest.mark.parametrize("pattern", ["lm_head", "attn", "mlp"])
def test_each_target_validates(tied, build, target, pattern):
    validate(build(tied, "--target", target, "--keep-int8", pattern, "--embedding", "int8"), tied)


@pytest.mark.parametrize("target", sorted({"onnx", "qnn", "openvino", "ryzenai"} & set(TARGETS)))
def test_a_tied_table_shares_the_heads_values(tied, source, build, target):
    def size_of(checkpoint):
        flags = ["--target", target, "--keep-int8", "lm_head", "--embedding", "int8"]
        return sum(each["size"] for each in build(checkpoint, *flags).manifest["files"])

    assert size_of(source) - size_of(tied) > 0.9 * HEAD.size


def test_an_attention_scale_is_folded_into_the_scales(fresh, build):
    config = {"model_type": "granite", "attention_multiplier": 0.11, "logits_scaling": 2.0}
    granite = write_checkpoint(fresh("granite"), config)
    bundle = build(granite, "--kernels", "v2", "--keep-int8", "q_proj|lm_head")
    assert bundle.counts["fold_attention_scale"] == 2
    validate(bundle, granite)


def test_the_rest_is_calibrated(fresh, build):
    source = write_checkpoint(fresh("outliers"), tensors=with_outliers())
    bundle = build(source, *ONNX, "--keep-int8", "v_proj|lm_head", "--calibration-tokens", 512)
    assert len(bundle.manifest["options"]["calibration"]["matrices"]) == 12
    assert bundle.manifest["options"]["calibration"]["channel_scales"]
    validate(bundle, source)


@pytest.mark.parametrize("part", ["quants", "scales"])
def test_validation_finds_one_changed_number(source, build, part):
    bundle = build(source, *ONNX, "--keep-int8", "down_proj")
    name = f"model.layers.1.mlp.down_proj.weight.{part}"
    with editing(bundle.folder) as editor:
        changed = editor.array(name).copy()
        changed.flat[-1] = changed.flat[-1] ^ 1 if part == "quants" else changed.flat[-1] * 1.02
        editor.put(name, changed)
    reseal(bundle.folder, bundle.manifest)
    (failure,) = failures_of(validate(bundle, source, exit_code=1))
    assert failure["layer"] == 1 and f"column {len(changed) - 1}" in failure["message"]


def test_a_flag_that_has_no_effect_says_so(source):
    def printed(*flags):
        return npuc("compile", source, *ONNX, "--dry-run", *flags).stdout

    assert "--keep-int8 'none' matches no float matrix" in printed("--keep-int8", "none")
    assert "--calibrate has no effect" in printed("--keep-int8", ".", "--calibrate")
