"""Planted faults, and whether validation names them."""

import random

import numpy as np
import pytest
from helpers import GPU_JIT, TARGETS, TINY_LLAMA, editing, npuc, tampering, validate
from onnx import helper
from tiny_files import seeded_tensors, write_checkpoint, write_mixture

from scripts.llama_shapes import Llama
from scripts.seeded_decoder import Decoder

LAYER = 17
MLP, GQO, QKV = (f"layers.{LAYER}.{name}" for name in ("ssmlp", "gqo", "qkv_proj"))
TILE = 640


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    return Decoder(layers=32, window=4).write(tmp_path_factory.mktemp("deep"))


def swap(a, b):
    a[:], b[:] = b.copy(), a.copy()


def swap_gate_and_up(files):
    for gate, up in ((0, 3), (1, 4), (2, 5), (9, 10)):
        swap(files.tensor(MLP, gate), files.tensor(MLP, up))


def drop_packed_zero_points(files):
    files.tensor(GQO, -1).reshape(-1, TILE)[:, 512:528] = 0


def drop_the_gpus_zero_points(files):
    files.tensor(GQO, 2)[:] = 0x88


def use_the_wrong_gain(files):
    files.node(MLP).input[2] = files.node(MLP).input[12]


def swap_two_tiles(files):
    tiles = files.tensor(QKV, -1).reshape(-1, TILE)
    swap(tiles[4], tiles[7])


def change_one_weight(files):
    files.tensor(MLP, -1)[5 * TILE] ^= 1


FAULTS = [
    (MLP, "hybrid_llm_ssmlp", swap_gate_and_up),
    (GQO, "hybrid_llm_gqo", drop_packed_zero_points),
    (GQO, "hybrid_llm_gqo", drop_the_gpus_zero_points),
    (MLP, "hybrid_llm_ssmlp", use_the_wrong_gain),
    (MLP, "hybrid_llm_ssmlp", lambda files: files.set(MLP, epsilon=1e-6)),
    (GQO, "hybrid_llm_gqo", lambda files: files.set(GQO, rotary_interleaved=1)),
    (GQO, "hybrid_llm_gqo", lambda files: files.set(GQO, local_window_size=5)),
    (QKV, "hybrid_llm_matmulnbits", swap_two_tiles),
    (MLP, "hybrid_llm_ssmlp", change_one_weight),
]


def test_the_deep_build_is_sound(deep, build):
    result = validate(build(deep), deep)
    assert result["logits"]["positions"] == 9
    assert 0 < result["logits"]["relative_l2"] < 0.04
    assert 0 < result["logits"]["kl_divergence"] < 1e-3


@pytest.mark.parametrize(("node", "made_by", "plant"), FAULTS)
def test_a_fault_in_one_of_32_layers_is_named(deep, build, node, made_by, plant):
    bundle = build(deep, *GPU_JIT)
    with tampering(bundle) as files:
        plant(files)
    validate(bundle)
    checks = {each["name"]: each for each in validate(bundle, deep, exit_code=1)["checks"]}
    [failure] = checks["operators"]["failures"]
    assert (failure["node"], failure["layer"], failure["pass"]) == (node, LAYER, made_by)


def test_a_flipped_byte_in_any_file_is_named(build):
    bundle, rng = build(TINY_LLAMA, "--runtime", "reference"), random.Random(0)
    for path in sorted(set(bundle.folder.iterdir()) - {bundle.folder / "README.md"}):
        original = path.read_bytes()
        for _ in range(15):
            damaged = bytearray(original)
            damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(8)
            path.write_bytes(damaged)
            assert path.name in npuc("validate", bundle.folder, exit_code=1).stdout
        path.write_bytes(original[:-1])
        assert path.name in npuc("validate", bundle.folder, exit_code=1).stdout
        path.write_bytes(original)
    validate(bundle)


def read_an_inner_edge_on_the_cpu(files):
    files.add("Neg", "probe", ["layers.0/o_proj:0"])


def give_gqo_a_bias(files):
    files.tensor("layers.1.gqo", 3)[0] = 1


def setting(message, field, value):
    setattr(message, field, value)


MALFORMED = [
    ("contract", lambda f: f.set("lm_head", mladf_version="v1"), "mladf_version"),
    ("contract", lambda f: f.set("lm_head", is_bfp16="weights"), "is_bfp16"),
    ("contract", lambda f: f.set("lm_head", real_N=384), "input 5 should be"),
    ("contract", lambda f: f.node("layers.1.gqo").input.pop(), "16 inputs"),
    ("contract", lambda f: f.set("layers.0.ssmlp", hybrid_llm_cast_input=[1]), "just the inputs [1]"),
    ("contract", lambda f: f.set("layers.0.ssmlp", hybrid_llm_cast_output=[0]), "just the outputs [0]"),
    ("contract", give_gqo_a_bias, "the GPU's path ignores"),
    ("contract", lambda f: f.header.layers.reverse(), "prunes only its last operator"),
    ("edges", read_an_inner_edge_on_the_cpu, "holds bf16 bits, but is read as fp16 by Neg 'probe'"),
    ("edges", lambda f: f.set("layers.1.gqo", hybrid_llm_cast_output=[0, 1, 2]), "that is real fp16"),
    ("header", lambda f: setting(f.entries("lm_head")[-1], "offset", 64), "overlaps"),
    ("header", lambda f: setting(f.entries("lm_head")[-1], "offset", 2**64 - 8), "out of bounds"),
    ("header", lambda f: f.header.layers[0].operators.pop(), "it is in 0 layers"),
    ("header", lambda f: f.header.op_metadata.pop(), "op_metadata"),
    ("manifest", lambda f: f.manifest["blobs"][2].update(kernel_n=64), "does not describe the blob"),
    ("manifest", lambda f: f.manifest["partitions"].reverse(), "cannot run in order"),
    ("manifest", lambda f: f.manifest["nodes"][1].update(layer=1), "does not agree"),
]  # fmt: skip


@pytest.mark.parametrize(("check", "plant", "text"), MALFORMED, ids=[each[2] for each in MALFORMED])
def test_a_malformed_bundle_needs_no_source_to_fail(export, build, check, plant, text):
    bundle = build(export(), *GPU_JIT)
    with tampering(bundle) as files:
        plant(files)
    checks = {each["name"]: each for each in validate(bundle, exit_code=1)["checks"]}
    assert checks["files"]["ok"]
    assert any(text in failure["message"] for failure in checks[check]["failures"])


def test_a_fault_on_the_cpu_shows_in_the_logits(export, build):
    source = export()
    for gain, text in ((1.0, "above the limit"), (np.nan, "NaN or infinity")):
        bundle = build(source)
        with tampering(bundle) as files:
            files.put("layers.0/input_norm.gain", np.full(128, gain, np.float16))
        checks = {each["name"]: each for each in validate(bundle, source, exit_code=1)["checks"]}
        assert text in checks["logits"]["failures"][0]["message"]
        assert "input_norm.gain" in checks["constants"]["failures"][0]["message"]


def test_a_model_that_amplifies_rounding_passes_and_a_fault_in_it_does_not(export, build):
    source = export()
    with editing(source) as model:
        # The CPU takes a large offset off the logits again, which leaves the error of rounding it.
        model.node("lm_head").output[0] = "plain"
        shifted = model.add(
            "Add", "on", ["plain", model.put("offset", np.full(320, 48, np.float16))]
        )
        model.add("Sub", "off", [shifted, "offset"])
        model.node("off").output[0] = "logits"
    # Only v1 packs the offset into the head, as its bias.
    bundle = build(source, "--kernels", "v1")
    result = validate(bundle, source)
    assert result["logits"]["relative_l2"] > 0.04
    assert "rounding the source itself" in result["notes"][0]
    with tampering(bundle) as files:
        files.put("layers.0/input_norm.gain", np.ones(128, np.float16))
    validate(bundle, source, exit_code=1)


@pytest.mark.parametrize("strategy", ["hybrid", "npu"])
def test_a_prompt_in_chunks(build, tmp_path, strategy):
    config = {"max_position_embeddings": 8192, "num_hidden_layers": 1}
    second = {name: ... for name in seeded_tensors(Llama(), "checkpoint") if ".1." in name}
    source = write_checkpoint(tmp_path / "in", config, second)
    bundle = build(source, "--max-seq-len", 8192, "--no-calibrate", "--strategy", strategy)
    validate(bundle, source, "--prefill", 2060, "--decode", 1)


@pytest.mark.parametrize("target", [each for each in TARGETS if each != "ryzenai"])
def test_the_rounding_of_an_offset_that_all_logits_share_passes(build, tmp_path, target):
    head = seeded_tensors(Llama(), "checkpoint")["lm_head.weight"]
    source = write_checkpoint(tmp_path / "in", tensors={"lm_head.weight": head + 40 * head[0]})
    validate(build(source, "--target", target, "--quantize", "none"), source, "--decode", 40)


def test_a_near_tie_in_a_router_passes_and_a_fault_beside_it_does_not(build, tmp_path):
    def tie(tensors):
        router = tensors["model.layers.0.mlp.gate.weight"]
        router[1:] = router[0] + 1e-4 * router[1:]

    source = write_mixture(tmp_path / "in", 128, tie)
    flags = ["--strategy", "npu", "--no-calibrate", "--keep-float", r"mlp\.gate\."]
    bundle = build(source, *flags)
    assert any("near tie" in each for each in validate(bundle, source)["notes"])
    with tampering(bundle) as files:
        first, second = (node for node in files.graph.node if node.op_type == "QMoEBf")
        second.input[1] = first.input[1]
    validate(bundle, source, exit_code=1)


def test_rotary_tables_are_compared_beyond_the_tokens_run(export, build):
    source = export()
    bundle = build(source)
    with editing(source) as model:
        model.put("sin", np.where(np.arange(256)[:, None] < 200, model.array("sin"), np.float16(0)))
    assert "rotary table" in validate(bundle, source, exit_code=1)["first_failure"]["message"]


def tables_as_inputs(model):
    model.graph.input.extend(
        helper.make_tensor_value_info(name, 10, [256, 16]) for name in ("cos", "sin")
    )


def unused_projection(model):
    model.node("layers.1/post_attention_norm").input[1] = "layers.0/o_proj:0"


def caches_with_no_shape(model):
    for value in model.graph.input[3:]:
        value.type.tensor_type.ClearField("shape")


@pytest.mark.parametrize("disturb", [tables_as_inputs, unused_projection, caches_with_no_shape])
def test_odd_but_sound_sources_pass(export, build, disturb):
    source = export()
    with editing(source) as model:
        disturb(model)
    validate(build(source), source)


def test_accuracy_level_is_off_in_the_reference(export, build):
    source = export(dtype="float32")
    plain = validate(build(source), source)["logits"]
    with editing(source) as model:
        for node in model.graph.node:
            if node.op_type == "MatMulNBits":
                model.set(node.name, accuracy_level=4)
    assert validate(build(source), source)["logits"] == plain


def test_options_and_bad_usage(export, build, tmp_path):
    source = export()
    bundle = build(source, "--attributes", "prune_logits=false")
    given = validate(bundle, source, "--tokens", "5,6,7,8,9", "--decode", 2)
    assert given["logits"]["positions"] == 5
    validate(bundle, source, "--max-error", 1e-5, exit_code=1)
    assert "not made from" in str(validate(bundle, TINY_LLAMA, exit_code=1)["checks"])

    against = ["validate", bundle.folder, "--against", source]
    assert "vocabulary" in npuc(*against, "--tokens", "1,320", "--decode", 0, exit_code=2).stderr
    assert "at least 10 tokens" in npuc(*against, "--tokens", "1,2,3", exit_code=2).stderr
    assert "is not a bundle" in npuc("validate", tmp_path, exit_code=2).stderr
