"""--calibrate, judged by stock ONNX Runtime."""

import base64
import json
import shutil

import numpy as np
import onnx
import pytest
from helpers import (
    ALL_INT4,
    TINY_LLAMA,
    UNQUANTIZED,
    Bundle,
    answer,
    checksum,
    contents,
    editing,
    npuc,
    reseal,
    tampering,
    validate,
)
from onnx import numpy_helper
from outliers import loss, outlier_checkpoint, record_of, warns, with_outliers
from tiny_files import write_checkpoint, write_tiny_gguf

STOCK = ("--target", "onnx")
NEAREST = ("--no-calibrate",)
THOROUGH = ("--calibration-tokens", 1024)


@pytest.fixture
def source(fresh):
    return outlier_checkpoint(fresh("checkpoint"))


@pytest.mark.parametrize("flags", [(), ("--block-size", 128), ("--symmetric",)], ids=str)
def test_it_loses_far_less_with_the_same_operators(source, build, flags):
    exact = build(source, *UNQUANTIZED).folder
    nearest, calibrated = (
        build(source, *STOCK, *ALL_INT4, *flags, *more) for more in (NEAREST, THOROUGH)
    )
    assert loss(exact, calibrated) < 0.75 * loss(exact, nearest)
    assert calibrated.operators == nearest.operators
    # Both norms, attention and the gated product in each layer, and the last norm.
    assert len(record_of(calibrated)["channel_scales"]) == 9
    assert "calibration" not in nearest.manifest["options"]
    validate(calibrated, source)

    tensors = {t.name: t for t in onnx.load(calibrated.model_file).graph.initializer}
    assert any(name.endswith(".zero_points") for name in tensors) == ("--symmetric" not in flags)
    for scales in (numpy_helper.to_array(t) for n, t in tensors.items() if n.endswith(".scales")):
        assert not (scales.view(np.uint32) & 0xFFFF).any()
        assert (scales.astype(np.float16) == scales).all()


@pytest.mark.parametrize("kernels", ["v1", "v2"])
def test_every_layer_stays_on_the_npu(source, build, kernels):
    bundle = build(source, *THOROUGH, "--kernels", kernels)
    assert bundle.operators == build(source, "--kernels", kernels).operators
    validate(bundle, source)


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "granite", "attention_multiplier": 0.05, "residual_multiplier": 0.3, "logits_scaling": 2},
        {"max_position_embeddings": 16},
    ],
    ids=["factors", "short context"],
)  # fmt: skip
def test_other_settings(fresh, build, config):
    source = write_checkpoint(fresh("checkpoint"), config, with_outliers())
    validate(build(source, *THOROUGH, "--kernels", "v2"), source)


@pytest.mark.parametrize("options", [{}, {"packed": True}, {"mask": "prefix"}], ids=str)
def test_plain_exports(plain, build, options):
    source = plain(**options)
    calibrated = build(source, *STOCK, *THOROUGH)
    assert loss(source, calibrated) < loss(source, build(source, *STOCK))
    validate(calibrated, source)


@pytest.mark.parametrize(
    "name",
    [
        "llama-oga0.15.2-fp16-cuda",
        "llama-oga0.9.2-fp32-cpu",
        "llama-oga0.15.2-int8-cpu",
        "qwen2-dynamo-opset23-sdpa-fp32",
        "qwen3-torchscript-opset18-eager-fp16",
    ],
)
def test_real_exports(shared, build, name):
    source = shared / "data/exports" / name
    bundle = build(source, *THOROUGH, "--requantize", "--kernels", "v2")
    assert len(record_of(bundle)["matrices"]) == len(bundle.report["quantization"]["tensors"])
    assert not warns(bundle, "calibration saw")
    validate(bundle, source)


@pytest.mark.parametrize("flags", [(), ("--max-seq-len", 1024)], ids=str)
def test_an_export_with_no_config_runs_within_its_rotary_tables(source, build, tmp_path, flags):
    export = build(source, *UNQUANTIZED).folder
    (export / "genai_config.json").unlink()
    (export / "config.json").unlink(missing_ok=True)
    bundle = build(export, *STOCK, *THOROUGH, *flags)
    assert bundle.manifest["options"]["max_seq_len"] == (1024 if flags else 256)
    text = tmp_path / "text.txt"
    text.write_text("The quick brown fox jumps over the lazy dog. " * 20)
    result = npuc("eval", bundle.folder, "--against", export, "--text", text, "--json")
    assert json.loads(result.stdout)["window"] == 256


def test_a_tied_table_is_quantized_apart_from_the_calibrated_head(fresh, build):
    tensors = with_outliers() | {"lm_head.weight": ...}
    source = write_checkpoint(fresh("checkpoint"), {"tie_word_embeddings": True}, tensors)
    exact, flags = build(source, *UNQUANTIZED).folder, (*STOCK, "--embedding", "int4")
    bundle = build(source, *flags, *THOROUGH)
    assert loss(exact, bundle) < loss(exact, build(source, *flags))
    validate(bundle, source)


def test_a_gguf_file(fresh, build):
    gguf = write_tiny_gguf(fresh("model").with_suffix(".gguf"))
    validate(build(gguf, *THOROUGH), gguf)


def test_threads_do_not_change_a_byte(source, build):
    flags = ("--calibration-tokens", 4096)
    bundles = [build(source, *flags, "--threads", threads) for threads in (1, 2, 7)]
    assert contents(bundles[0].folder) == contents(bundles[1].folder) == contents(bundles[2].folder)


def test_the_text_is_half_of_the_tokens_and_is_recorded(source, build, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("The quick brown fox jumps over the lazy dog. " * 100)
    bundle = build(source, *THOROUGH, "--calibration-text", text, "--dump-ir", tmp_path / "dump")
    record = record_of(bundle)
    assert (record["own_tokens"], record["text_tokens"]) == (512, 512)
    assert record["text_checksum"] == checksum(text.read_bytes())
    assert record["matrices"] != record_of(build(source, *THOROUGH))["matrices"]
    windows = json.loads((tmp_path / "dump/calibration-tokens.json").read_text())
    assert [len(each) for each in windows] == [256] * 4
    assert len(set(windows[-1])) < 30 < len(set(windows[0]))


def test_the_model_samples_what_the_texts_lack(fresh, build):
    source = write_checkpoint(fresh("checkpoint"), tensors=with_outliers())
    exact, bundle = build(source, *UNQUANTIZED).folder, build(source, *STOCK, *THOROUGH)
    assert (record_of(bundle)["own_tokens"], record_of(bundle)["sampled_tokens"]) == (0, 1024)
    assert loss(exact, bundle) < loss(exact, build(source, *STOCK))


def test_too_few_tokens_give_a_sound_model_and_warnings(source, build, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("a")
    bundle = build(source, *STOCK, "--calibration-text", text, "--calibration-tokens", 64)
    assert warns(bundle, "has only 1 token")
    assert warns(bundle, "fewer tokens than channels")
    exact = build(source, *UNQUANTIZED).folder
    assert loss(exact, bundle) < loss(exact, build(source, *STOCK, *NEAREST))


@pytest.mark.parametrize("gain", [0, 3e37], ids=["silent", "overflowing"])
def test_useless_activations_give_finite_weights_and_a_warning(fresh, build, gain):
    broken = {"model.layers.1.post_attention_layernorm.weight": np.full(128, gain, np.float32)}
    bundle = build(write_checkpoint(fresh("checkpoint"), tensors=broken), *STOCK, *THOROUGH)
    assert warns(bundle, "rounds to nearest")
    assert all(each["relative_error"] < 0.2 for each in bundle.report["quantization"]["tensors"])


def write_experts(folder, chosen):
    """Has no KV cache. Each expert sees just the token that it is named after."""
    random = np.random.default_rng(0)
    constants = {"table": random.normal(size=(320, 64)), "head": random.normal(size=(64, 320))}
    lines = ["rows = Gather(table, input_ids)", "logits = MatMul(rows, head)"]
    for token in chosen:
        constants[f"w{token}"] = random.normal(size=(64, 64))
        lines += [
            f"id{token} = Constant<value = int64 {{{token}}}>()",
            f"is{token} = Equal(input_ids, id{token})",
            f"found{token} = NonZero(is{token})",
            f"places{token} = Transpose(found{token})",
            f"x{token} = GatherND(rows, places{token})",
            f"y{token} = MatMul(x{token}, w{token})",
        ]
    outputs = "".join(f", float[?, 64] y{token}" for token in chosen)
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["" : 21]>'
        f"experts (int64[B, S] input_ids) => (float[B, S, 320] logits{outputs}) {{ {' '.join(lines)} }}"
    )
    for name, array in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.float32(array), name))
    shutil.copytree(TINY_LLAMA, folder, ignore=shutil.ignore_patterns("model*", "genai*"))
    onnx.save(model, folder / "model.onnx")
    return folder


def test_rare_experts_get_sound_weights_and_warnings(fresh, build, tmp_path):
    vocabulary = json.loads((TINY_LLAMA / "tokenizer.json").read_text())["model"]["vocab"]
    # No text has the id 320, and no random token.
    source = write_experts(fresh("experts"), [vocabulary["#"], 320])
    text = tmp_path / "text.txt"
    text.write_text("#" + "The quick brown fox jumps over the lazy dog. " * 100)
    bundle = build(source, *STOCK, *THOROUGH, "--calibration-text", text)
    assert warns(bundle, f"'x{vocabulary['#']}', calibration saw fewer tokens")
    assert warns(bundle, "'x320', calibration saw no activations")
    errors = {
        each["name"]: each["relative_error"] for each in bundle.report["quantization"]["tensors"]
    }
    assert max(errors[f"w{each}"] for each in (vocabulary["#"], 320)) < 0.09


def flip_a_weight(tensors, record):
    tensors["model.layers.1.mlp.up_proj.weight.quants"].flat[100] ^= 1


def change_a_scale(tensors, record):
    tensors["model.layers.1.mlp.up_proj.weight.scales"].flat[100] *= 1.0625


def change_a_channel_scale(tensors, record):
    name, text = next(iter(record["channel_scales"].items()))
    scales = bytearray(base64.b64decode(text))
    scales[3] ^= 1
    record["channel_scales"][name] = base64.b64encode(scales).decode()


def cut_channel_scales(tensors, record):
    record["channel_scales"][next(iter(record["channel_scales"]))] = "AAAA"


@pytest.mark.parametrize(
    "damage", [flip_a_weight, change_a_scale, change_a_channel_scale, cut_channel_scales]
)
def test_validation_finds_the_least_damage(source, build, damage):
    bundle = build(source, *STOCK, *THOROUGH)
    with editing(bundle.folder) as editor:
        tensors = {t.name: numpy_helper.to_array(t).copy() for t in editor.graph.initializer}
        for name, array in tensors.items():
            editor.put(name, array)
    reseal(bundle.folder, bundle.manifest)
    validate(bundle, source)
    with editing(bundle.folder) as editor:
        damage(tensors, record_of(bundle))
        for name, array in tensors.items():
            editor.put(name, array)
    reseal(bundle.folder, bundle.manifest)
    npuc("validate", bundle.folder, "--against", source, exit_code=1)


def test_validation_finds_a_damaged_tile_and_another_source(source, fresh, build):
    bundle = build(source, *THOROUGH)
    tuned = with_outliers()
    tuned["model.layers.1.mlp.down_proj.weight"][7, 9] += 0.01
    other = shutil.copytree(source, fresh("other"))
    shutil.copy(write_checkpoint(fresh("tuned"), tensors=tuned) / "model.safetensors", other)
    assert "down_proj" in validate(bundle, other, exit_code=1)["first_failure"]["message"]
    with tampering(bundle) as tamperer:
        tamperer.tensor("layers.1.ssmlp", -1)[3000] ^= 1
    assert validate(Bundle(bundle.folder), source, exit_code=1)["first_failure"]["layer"] == 1


def test_spared_matrices_keep_their_very_weights(source, build):
    bundle = build(source, *STOCK, *THOROUGH, "--keep-float", "v_proj|lm_head")
    assert bundle.operators["MatMul"] == 3
    stored = {t.name: t for t in onnx.load(bundle.model_file).graph.initializer}
    for name in ("lm_head.weight", "model.layers.0.self_attn.v_proj.weight"):
        assert (numpy_helper.to_array(stored[name]) == with_outliers()[name].T).all()
    validate(bundle, source)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--calibration-tokens", 3), "must be from 64 to"),
        (("--calibration-tokens", 2**40), "must be from 64 to"),
        (("--calibration-text", "missing.txt"), "missing.txt"),
        (("--calibrate", "--quantize", "none"), "--quantize none"),
    ],
)
def test_bad_options_are_named(source, fresh, flags, message):
    output = fresh("bundle")
    assert message in npuc("compile", source, "-o", output, *flags, exit_code=2).stderr
    assert not output.exists()


def test_eval_takes_a_calibrated_bundle(source, build, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("The quick brown fox jumps over the lazy dog. " * 20)
    nearest, calibrated = (
        json.loads(npuc("eval", each.folder, "--against", source, "--text", text, "--json").stdout)
        for each in (build(source, *NEAREST), build(source, *THOROUGH, "--calibration-text", text))
    )
    assert calibrated["kl_divergence"] < 0.5 * nearest["kl_divergence"]
    assert {each["name"] for each in calibrated["layers"]} == {
        "embedding",
        "layer 0",
        "layer 1",
        "head",
    }


def test_quantized_weights_are_not_calibrated_in_silence(export, build):
    assert warns(build(export(), "--calibrate"), "--calibrate has no effect")


@pytest.mark.download
def test_a_calibrated_v2_bundle_validates_and_answers(tiny_chat, build):
    flags = ("--kernels", "v2", "--strategy", "npu", "--runtime", "reference")
    bundle = build(tiny_chat, *THOROUGH, *flags)
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    validate(bundle, tiny_chat)
    assert "Paris" in answer(bundle.folder)
