"""Core ML packages, as coremltools loads and evaluates them."""

import json
import shutil
from dataclasses import replace

import jsonschema
import numpy as np
import pytest
from coreml_folding import Package
from helpers import (
    ROOT,
    TARGETS,
    TINY_LLAMA,
    UNQUANTIZED,
    contents,
    editing,
    npuc,
    relative_error,
    reseal,
)
from tiny_files import write_checkpoint, write_tiny_gguf

from bench.inputs import LLAMA_1B, checkpoint
from python.npuc.device_check import StatelessDecoder
from scripts.decoding import Decoding
from scripts.seeded_decoder import Decoder

pytestmark = pytest.mark.skipif("coreml" not in TARGETS, reason="this build has no Core ML target")

TOKENS = [272, 203, 163, 86]
WEIGHTS = "model.mlpackage/Data/com.apple.CoreML/weights/weight.bin"


@pytest.fixture
def coreml(fresh):
    def run(source, *flags, length=16):
        folder = fresh("coreml")
        npuc(
            "compile",
            source,
            "-o",
            folder,
            "--target",
            "coreml",
            "--stateless",
            "--verify-each",
            "--max-seq-len",
            length,
            *flags,
        )
        return folder

    return run


def read(path):
    return json.loads(path.read_text())


def logits_of_source(source, tokens=TOKENS):
    decoding = Decoding(source)
    return np.array([decoding.step(np.array([[token]]))[0, 0] for token in tokens])


def logits_of_packages(bundle, tokens=TOKENS):
    decoder = StatelessDecoder(bundle, Package)
    return np.array([decoder.step(token) for token in tokens], np.float64)


def error(source, bundle, tokens=TOKENS):
    return relative_error(logits_of_source(source, tokens), logits_of_packages(bundle, tokens))


def validation(bundle, source, *flags, exit_code=0):
    result = json.loads(
        npuc("validate", bundle, "--against", source, "--json", *flags, exit_code=exit_code).stdout
    )
    return result | {each["name"]: each for each in result["checks"] if each["name"] != "logits"}


QWEN3 = dict(head_norms=True, head_size=64, attention="split", tied=True)


@pytest.mark.parametrize(("bits", "limit"), [("none", 0.01), ("8", 0.05)])
@pytest.mark.parametrize("options", [{}, QWEN3], ids=["llama", "qwen3"])
def test_four_steps_match_the_source(export, coreml, options, bits, limit):
    source = export(dtype="float32", **options)
    bundle = coreml(source, "--palettize", bits)
    assert error(source, bundle) < limit
    assert (validation(bundle, source)["quantization"]["relative_l2"] > 4e-3) == (bits == "8")


@pytest.mark.parametrize(
    "options",
    [
        dict(attention="packed", qkv_bias=True, output_bias=True, zero_points=False),
        dict(window=2, attention="packed"),
        dict(rotary_dim=16, hidden=96, intermediate=160),
        dict(gemma=True, softcap=2.0, layers=1),
        dict(hidden=80, kv_heads=4, mlp_bias=True),
    ],
    ids=["qwen2", "mistral", "partial rotation, odd blocks", "gemma", "partial blocks"],
)
def test_what_sets_a_family_apart(export, coreml, options):
    source = export(dtype="float32", **options)
    bundle = coreml(source, "--palettize", "none")
    assert error(source, bundle) < 0.01
    validation(bundle, source)


@pytest.mark.parametrize(
    "name", ["phi3longrope-oga0.15.2-int4-cpu", "phi3longrope-oga0.9.2-int4-dml"]
)
def test_longrope_has_its_long_factors_everywhere(shared, coreml, name):
    source = shared / "data/exports" / name
    bundle = coreml(source, "--palettize", "none")
    assert any("more than 8 tokens" in each for each in read(bundle / "report.json")["warnings"])
    validation(bundle, source)


@pytest.mark.parametrize(("length", "factor"), [(8, 1.0), (16, 4.0)])
def test_longrope_is_one_rotation_as_on_the_other_targets(tmp_path, build, coreml, length, factor):
    def checkpoint(name, short):
        rope = {"rope_type": "longrope", "short_factor": [short] * 16, "long_factor": [4.0] * 16}
        config = {"rope_scaling": rope, "original_max_position_embeddings": 8}
        return write_checkpoint(tmp_path / name, config)

    source = checkpoint("in", short=1.0)
    bundle = coreml(source, "--quantize", "none", length=length)
    validation(bundle, source)
    for other in (1.0, 4.0):
        unswitched = build(checkpoint(str(other), short=other), *UNQUANTIZED).folder
        assert (error(unswitched, bundle) < 0.01) == (other == factor)


def test_every_real_dense_export_validates(shared, coreml):
    for source in sorted((shared / "data/exports").iterdir()):
        # One has experts, one is only deeper, and one is an invalid graph.
        if source.is_dir() and not source.name.startswith(
            ("gptoss", "llama32", "qwen2-oga0.15.2-int4-webgpu")
        ):
            validation(coreml(source), source, "--decode", 2, "--prefill", 4)


def test_every_input_format(plain, coreml, tmp_path):
    source = plain()
    assert error(source, coreml(source, "--quantize", "none")) < 0.01
    for source in (
        write_checkpoint(tmp_path / "checkpoint"),
        write_tiny_gguf(tmp_path / "tiny.gguf"),
    ):
        validation(coreml(source), source)


def test_blocks_keep_their_values(export, coreml):
    source = export(hidden=96)
    package = Package(coreml(source, "--palettize", "none") / "model.mlpackage")
    head = package.main.find_ops(op_type="constexpr_blockwise_shift_scale")[-1]
    with editing(source) as model:
        quants, scales, zeros = (
            model.array(f"lm_head.{part}") for part in ("quants", "scales", "zero_points")
        )

    def nibbles(pairs):
        return np.stack([pairs & 15, pairs >> 4], -1).reshape(320, -1)

    assert np.array_equal(head.data.val, nibbles(quants))
    assert np.array_equal(head.scale.val, scales)
    assert np.array_equal(head.offset.val, nibbles(zeros)[:, :3])


@pytest.mark.parametrize(("bits", "group"), [(8, 0), (6, 0), (4, 0), (4, 16), (6, 24)])
def test_palettes_are_as_good_as_coremltools_own(plain, coreml, bits, group):
    from coremltools.models.neural_network.quantization_utils import (
        _get_kmeans_lookup_table_and_weight,
    )

    source = plain()
    flags = ("--no-calibrate", "--palettize", bits, *(["--palette-group", group] if group else []))
    bundle = coreml(source, *flags)
    up, exact = (
        Package(each / "model.mlpackage").main.find_ops(op_type="linear")[-3].weight
        for each in (bundle, coreml(source, "--palettize", "none"))
    )
    # Below 8 bits, the palette stands for each row over its scale.
    palette, scales = (up.op, 1) if bits == 8 else (up.op.data.op, up.op.scale.val)
    exact, groups = np.float16(exact.val / scales), {0: 1, 16: 16, 24: 8}[group]
    assert palette.lut.shape == (groups, 1, 2**bits, 1)
    best = []
    for part in exact.reshape(groups, -1):
        entries, indices = _get_kmeans_lookup_table_and_weight(bits, part, force_kmeans1d=True)
        best.append(np.float16(entries)[indices])
    ours, theirs = (
        np.linalg.norm(np.float64(each).ravel() - exact.ravel())
        for each in (palette.materialized_val_inference(), best)
    )
    assert ours < 1.01 * theirs
    reported = read(bundle / "report.json")["quantization"]["tensors"][-3]["relative_error"]
    assert reported == pytest.approx(ours / np.linalg.norm(np.float64(exact)), abs=1e-6)
    validation(bundle, source)


def test_a_model_of_the_references_size(coreml, tmp_path):
    sizes = dict(
        layers=28, hidden=1024, intermediate=3072, heads=16, kv_heads=8, head_size=128, vocab=3072
    )
    source = Decoder(**sizes, head_norms=True, attention="split").write(tmp_path / "export")
    package = Package(coreml(source, length=256) / "model.mlpackage")
    assert package.census["linear"] == package.census["constexpr_lut_to_dense"] == 197
    assert package.census.total() < 5420
    assert not package.census.keys() & {"squeeze", "expand_dims", "tile", "transpose"}
    assert len({each.bias for each in package.main.find_ops(op_type="linear")}) == 3
    cache, rows = [1, 28 * 1024, 1, 256], [1, 1024, 1, 1]
    described = [*package.spec.description.input, *package.spec.description.output]
    assert {each.name: list(each.type.multiArrayType.shape) for each in described} == dict(
        input_embeds=rows, cache_length=[1], key_cache=cache, value_cache=cache, key_padding_mask=[1, 256],
        kv_cache_update_mask=[1, 256], logits=[1, 1, 3072], hidden_states=rows, new_key_cache=cache, new_value_cache=cache,
    )  # fmt: skip


def test_equal_matrices_are_stored_once(export, coreml):
    source = export()
    with editing(source) as model:
        for part in ("quants", "scales", "zero_points"):
            model.put(f"layers.1/up_proj.{part}", model.array(f"layers.0/up_proj.{part}"))
        nearly = model.array("layers.0/gate_proj.quants").copy()
        nearly[-1, -1, -1] ^= 1
        model.put("layers.1/gate_proj.quants", nearly)
        for part in ("scales", "zero_points"):
            model.put(f"layers.1/gate_proj.{part}", model.array(f"layers.0/gate_proj.{part}"))
    bundle = coreml(source)
    census = Package(bundle / "model.mlpackage").census
    assert (census["linear"], census["constexpr_lut_to_dense"]) == (15, 14)
    validation(bundle, source)


@pytest.mark.parametrize("size", [1e-3, 3e4])
def test_norms_take_any_size_that_fp16_holds(export, coreml, size):
    source = export(dtype="float32")
    with editing(source) as model:
        model.put("embed.weight", model.array("embed.weight") * np.float32(size))
    assert error(source, coreml(source, "--palettize", "none")) < 0.01


def test_rotation_stays_accurate_at_a_long_position(export, coreml):
    source = export(dtype="float32", context=8192, layers=1)
    decoder = StatelessDecoder(coreml(source, "--palettize", "none", length=8192), Package)
    decoder.position = 8001
    decoder.step(5)
    decoding = Decoding(source)
    feeds = {
        "input_ids": np.array([[5]]),
        "attention_mask": np.array([[1]]),
        "position_ids": np.array([[8001]]),
    }
    empty = {
        f"past_key_values.0.{half}": np.zeros((1, 2, 0, 32), np.float32)
        for half in ("key", "value")
    }
    [key] = decoding.session.run(["present.0.key"], feeds | empty)
    assert relative_error(key.ravel(), decoder.caches[0]["key_cache"][0, :, 0, 8001]) < 0.003


@pytest.mark.parametrize("count", [2, 3])
def test_chunks_give_the_same_logits(export, coreml, count):
    source = export(layers=3, **QWEN3)
    bundle = coreml(source, "--chunks", count)
    assert len(list(bundle.glob("*.mlpackage"))) == count
    assert np.array_equal(logits_of_packages(bundle), logits_of_packages(coreml(source)))
    validation(bundle, source)


def test_a_package_too_large_for_an_iphone_is_told(tmp_path):
    # Sparse matrices are equal and stored once, so the head alone has to be that large.
    llama = replace(LLAMA_1B, layers=1, vocab=500_000)
    source = checkpoint(llama, tmp_path / "checkpoint", sparse=True)
    for head, is_told in (("int8", True), ("int4", False)):
        flags = ("--target", "coreml", "--stateless", "--dry-run", "--json", "--head", head)
        warnings = json.loads(npuc("compile", source, *flags).stdout)["warnings"]
        assert any("above 1 GB" in each for each in warnings) == is_told


def test_the_bytes_do_not_depend_on_the_threads(coreml, tmp_path):
    source = replace(Decoder(), vocab=100_000, layers=1).write(tmp_path / "export")
    one, many = (contents(coreml(source, "--threads", n, "--palettize", 6)) for n in (1, 8))
    assert one == many


def test_an_overflow_is_named(export, coreml):
    source = export(dtype="float32")
    with editing(source) as model:
        for name in ("layers.1/gate_proj.scales", "layers.1/up_proj.scales"):
            model.put(name, model.array(name) * 400)
    [failure] = validation(coreml(source), source, exit_code=1)["range"]["failures"]
    assert "overflows fp16" in failure["message"]
    assert failure["node"].startswith("layers_1_gated")


def damaged(bundle, path, change):
    data = bytearray((bundle / path).read_bytes())
    change(data)
    (bundle / path).write_bytes(data)
    reseal(bundle, read(bundle / "manifest.json"))
    return bundle


def test_each_kind_of_fault_fails_its_own_check(export, coreml, fresh):
    source = export(layers=3)
    good = coreml(source)
    blob = next(
        each
        for each in read(good / "manifest.json")["blobs"]
        if each["node"].startswith("layers_1_up")
    )
    start = blob["offset"] + 64
    gain = (
        (good / WEIGHTS)
        .read_bytes()
        .index(editing_array(source, "layers.2/input_norm.gain").tobytes())
    )

    def failed(path, change):
        result = validation(
            damaged(shutil.copytree(good, fresh("copy")), path, change), source, exit_code=1
        )
        return {each["name"]: each["failures"][0] for each in result["checks"] if each["failures"]}

    faults = failed(
        WEIGHTS,
        lambda data: data.__setitem__(slice(start, start + 4096), data[start : start + 4096][::-1]),
    )
    assert list(faults) == ["constants", "weights"]
    assert faults["weights"]["node"] == blob["node"]
    faults = failed(WEIGHTS, lambda data: data.__setitem__(slice(gain, gain + 16), bytes(16)))
    assert list(faults) == ["constants", "cache", "logits"]
    assert faults["cache"]["layer"] == 2
    assert (
        "no blob of u8"
        in failed(WEIGHTS, lambda data: data.__setitem__(blob["offset"], 0))["program"]["message"]
    )
    assert "logits" in failed(
        "model.embeddings.npy",
        lambda data: data.__setitem__(slice(128, None), data[130:] + bytes(2)),
    )
    assert validation(good, export(layers=3, seed=1), exit_code=1)["weights"]["failures"]


def editing_array(source, name):
    with editing(source) as model:
        return model.array(name)


def negate_present(model):
    model.node("layers.0/attention").output[1] = "keys"
    model.add("Neg", "negated", ["keys"])
    model.node("negated").output[0] = "present.0.key"


def add_value_head(model, logits="logits"):
    head = model.node("lm_head")
    head.output[0] = next(e for e in model.graph.output if e.name == "logits").name = logits
    weights = model.put("value_head.weight", np.ones((128, 320), np.float16))
    model.expose(model.add("MatMul", "value_head", [head.input[0], weights]))


def test_other_outputs_are_not_taken_for_the_logits(export, coreml):
    source = export()
    expected = logits_of_packages(coreml(source))
    with editing(source) as model:
        add_value_head(model)
        model.expose(model.add("Softmax", "shares", ["logits"]))
    bundle = coreml(source)
    assert np.array_equal(logits_of_packages(bundle), expected)
    assert any("no outputs but" in each for each in read(bundle / "report.json")["warnings"])
    validation(bundle, source)


def test_a_cache_far_beyond_the_rotary_tables_is_refused(export):
    source = export()
    (source / "genai_config.json").unlink()
    flags = ("--target", "coreml", "--stateless", "--dry-run", "--max-seq-len", 2**30)
    assert "smaller --max-seq-len" in npuc("compile", source, *flags, exit_code=2).stderr


@pytest.mark.parametrize(
    ("disturb", "cause"),
    [
        (
            lambda m: m.interpose("layers.1/down_proj:0", "Erf"),
            "Erf 'foreign': there is no lowering for Erf",
        ),
        (
            lambda m: m.set("layers.1/k_rotary", interleaved=1),
            "'layers.1/k_rotary': its rotation is interleaved",
        ),
        (
            lambda m: m.node("layers.0/attention").input.append(
                m.put("sinks", np.ones(4, np.float16))
            ),
            "it has a head sink",
        ),
        (
            lambda m: m.interpose("seqlens_k:0", "Neg"),
            "its seqlens_k is not the index of each sequence's last token",
        ),
        (
            lambda m: m.put("layers.1/input_norm.gain", np.full(128, np.inf, np.float16)),
            "not finite",
        ),
        (lambda m: m.interpose("past_key_values.1.key", "Neg"), "no input of the graph"),
        (negate_present, "does not leave the graph unchanged"),
        (lambda m: m.set("layers.0/attention", local_window_size=0), "no agreed meaning"),
        (lambda m: m.set("layers.0/attention", softcap=1e5), "fp16 does not hold its 100000"),
        (lambda m: add_value_head(m, logits="scores"), "none of its outputs is named 'logits'"),
    ],
)
def test_what_is_not_covered_is_refused_by_name(export, tmp_path, disturb, cause):
    source = export()
    with editing(source) as model:
        disturb(model)
    assert (
        cause
        in npuc("compile", source, "--target", "coreml", "-o", tmp_path / "out", exit_code=2).stderr
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target coreml --chunks 5", "more than the model's 4 layers"),
        ("--target coreml --quantize none --palettize 4", "--palettize changes them"),
        ("--target coreml --palettize none --palette-group 4", "makes none"),
        ("--target coreml --quantize none --palette-group 4", "makes none"),
        ("--target coreml --max-seq-len 1000000", "beyond the model's context"),
    ],
)
def test_bad_usage(flags, cause):
    assert cause in npuc("compile", TINY_LLAMA, "--dry-run", *flags.split(), exit_code=2).stderr


def test_the_other_commands_take_it(export, coreml):
    source = export()
    bundle = coreml(source, "--palettize", 6)
    inspection = json.loads(npuc("inspect", bundle, "--json").stdout)
    assert inspection["weights"]["by_type"]["u6"]["parameters"] == 294912
    assert inspection["weights"]["by_type"]["u8"]["parameters"] == 320 * 128
    assert inspection["architecture"]["layers"] == 2
    for name in ("manifest", "report"):
        jsonschema.validate(
            read(bundle / f"{name}.json"), read(ROOT / f"schemas/{name}.schema.json")
        )
    assert "down_proj" in npuc("diff", bundle, coreml(source), "--json", exit_code=1).stdout


@pytest.mark.download
def test_a_chat_model(chat_model, coreml):
    result = validation(coreml(chat_model, length=256), chat_model)
    assert not result["range"]["failures"]
    assert result["quantization"]["kl_divergence"] < 0.05
