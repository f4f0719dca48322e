"""The stateful form, as coremltools loads and evaluates it, and as ANEMLL's hosts call it."""

import json
import shutil
import sys
import types

import coremltools
import jsonschema
import numpy as np
import pytest
import yaml
from coreml_folding import Package
from helpers import ROOT, TARGETS, TINY_LLAMA, failures_of, npuc, relative_error, reseal, validate
from outliers import outlier_checkpoint
from tiny_files import write_checkpoint, write_tiny_gguf

from bench.inputs import LLAMA_1B, checkpoint
from python.npuc import device_check
from scripts.decoding import Decoding
from scripts.llama_shapes import Llama

pytestmark = pytest.mark.skipif("coreml" not in TARGETS, reason="this build has no Core ML target")

STATEFUL = ("--target", "coreml", "--stateful")
SMALL = (*STATEFUL, "--max-seq-len", 32, "--prefill-length", 8)
# The prompt ends within its second call.
PROMPT, TOKENS = 13, np.random.default_rng(0).integers(3, 320, 21)
PROGRAM = "Data/com.apple.CoreML/model.mlmodel"
LONGEST_AXIS = 16384


def parameters_of(folder):
    return yaml.safe_load((folder / "meta.yaml").read_text())["model_info"]["parameters"]


def packages_of(folder):
    """The embeddings, the chunks and the head, found from meta.yaml alone."""
    meta = parameters_of(folder)

    def path(part, key, place=""):
        lut = "" if meta[key] == "none" else f"_lut{meta[key]}"
        return folder / f"{meta['model_prefix']}_{part}{lut}{place}.mlpackage"

    count = meta["num_chunks"]
    chunks = [path("FFN_PF", "lut_ffn", f"_chunk_{i + 1:02}of{count:02}") for i in range(count)]
    return path("embeddings", "lut_embeddings"), chunks, path("lm_head", "lut_lmhead")


def hosted_logits(folder, tokens=TOKENS, prompt=PROMPT):
    meta, (embeddings, chunks, head) = parameters_of(folder), packages_of(folder)
    embeddings, head = Package(embeddings), Package(head)
    functions = {name: [Package(each, name) for each in chunks] for name in ("prefill", "infer")}
    state = functions["prefill"][0].make_state()
    causal = np.triu(np.full((meta["context_length"],) * 2, -np.inf, np.float16), 1)[None, None]

    def call(name, ids, first):
        rows = embeddings.predict({"input_ids": np.int32([ids])})["hidden_states"]
        places = np.arange(first, first + len(ids), dtype=np.int32)
        for chunk in functions[name]:
            feeds = dict(
                hidden_states=rows,
                position_ids=places,
                causal_mask=causal[:, :, places],
                current_pos=places[:1],
            )
            rows = chunk.predict(feeds, state)["output_hidden_states"]
        return rows

    size = meta["batch_size"]
    for first in range(0, prompt, size):
        call("prefill", [*tokens[:prompt][first : first + size], *[0] * size][:size], first)
    results = [
        head.predict({"hidden_states": call("infer", [tokens[at]], at)})
        for at in range(prompt - 1, len(tokens))
    ]
    names = [f"logits{i + 1}" for i in range(meta["split_lm_head"])]
    return np.float64([np.stack([each[name] for name in names]).ravel() for each in results])


def logits_of_export(source, tokens=TOKENS):
    return Decoding(source).step(np.array([tokens]))[0, PROMPT - 1 :]


@pytest.mark.download
@pytest.mark.parametrize("chunks", [1, 2])
@pytest.mark.parametrize("family", ["llama", "qwen3", "gemma3", "gpt2"])
def test_a_host_gets_transformers_logits(tmp_path, build, family, chunks):
    import torch
    from test_checkpoints import CASES, seeded

    model = seeded(*CASES[family]).eval()
    model.save_pretrained(tmp_path / "checkpoint")
    with torch.no_grad():
        expected = model(torch.tensor(TOKENS[None])).logits[0, PROMPT - 1 :].numpy()
    bundle = build(tmp_path / "checkpoint", *SMALL, "--palettize", "none", "--chunks", chunks)
    assert relative_error(expected, hosted_logits(bundle.folder)) < 0.01
    validate(bundle, tmp_path / "checkpoint")


@pytest.mark.parametrize(
    "options",
    [
        dict(attention="packed", qkv_bias=True, window=3),
        dict(rotary_dim=16, kv_heads=4),
        dict(gemma=True, softcap=2.0, kv_heads=1, layers=1),
    ],
    ids=["window and bias", "partial rotation", "softcap"],
)
def test_a_host_gets_an_exports_logits(export, build, options):
    source = export(dtype="float32", **options)
    bundle = build(source, *SMALL, "--palettize", "none")
    assert relative_error(logits_of_export(source), hosted_logits(bundle.folder)) < 0.01
    assert "a prompt of 15 tokens ran in 2 calls of 8" in validate(bundle, source)["notes"]


def test_every_input_format_and_command(plain, build, tmp_path):
    for source in (plain(), write_tiny_gguf(tmp_path / "tiny.gguf"), TINY_LLAMA):
        bundle = build(source, *STATEFUL, "--model-name", "'a' #b, [c]", "--chunks", 2)
        validate(bundle, source)
    assert all(each.is_dir() for each in packages_of(bundle.folder)[1])
    assert (bundle.folder / "config.json").exists()
    for name in ("manifest", "report"):
        jsonschema.validate(
            getattr(bundle, name), json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
        )
    assert "u8" in npuc("inspect", bundle.folder, "-v").stdout
    npuc("diff", bundle.folder, build(source, *STATEFUL, "--palettize", 6).folder, exit_code=1)
    text = ("--against", source, "--text", ROOT / "README.md", "--tokens", 32, "--json")
    assert 0 < json.loads(npuc("eval", bundle.folder, *text).stdout)["kl_divergence"] < 0.01


def test_both_functions_share_one_copy_of_the_weights(export, build):
    source = export()
    stateful, single = (
        build(source, *SMALL),
        build(source, "--target", "coreml", "--stateless", "--max-seq-len", 32),
    )
    assert (
        stateful.report["memory"]["npu_weight_bytes"]
        < 1.01 * single.report["memory"]["npu_weight_bytes"]
    )


def longest_axis(path):
    functions = Package(path).program.functions.values()
    values = [
        each
        for f in functions
        for op in f.operations
        for each in (*op.outputs, *op.get_flattened_inputs())
    ]
    return max(size for each in values for size in each.shape if isinstance(size, int))


@pytest.mark.parametrize("flags", [["--palettize", "none"], []], ids=["blocks", "palettes"])
def test_a_wide_head_and_a_wide_mlp_come_in_pieces(export, build, flags):
    # The vocabulary is a prime, so the head is padded.
    source = export(
        dtype="float32",
        hidden=64,
        heads=2,
        layers=1,
        intermediate=16512,
        vocab=16411,
        mlp_bias=True,
    )
    bundle = build(source, *SMALL, *flags)
    assert max(map(longest_axis, bundle.folder.glob("*.mlpackage"))) <= LONGEST_AXIS
    tokens = [8205, 8206, 16410, *TOKENS[3:PROMPT], 8206]
    logits = hosted_logits(bundle.folder, tokens)
    assert relative_error(logits_of_export(source, tokens), logits[:, :-1]) < (
        0.01 if flags else 0.05
    )
    assert (logits[:, -1] == -30000).all()
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    validate(bundle, source)

    single = build(source, "--target", "coreml", "--stateless", "--max-seq-len", 32).report
    assert single["offload"]["matmul_weight_percent"] < 1 and single["offload"]["layers"] == 0
    assert any("no axis over 16384; the stateful form" in each for each in single["warnings"])
    assert {"gather", "linear"} <= {each["op_type"] for each in single["cpu_nodes"]}


QWEN3_4B = Llama(36, 2560, 9728, heads=32, kv_heads=8, vocab=151936, context=40960, tied=True)


@pytest.mark.download
@pytest.mark.parametrize(
    ("llama", "chunks", "parts"),
    [(LLAMA_1B, 1, 8), pytest.param(QWEN3_4B, 4, 16, marks=pytest.mark.slow)],
    ids=["1B", "4B"],
)
def test_full_sizes_keep_within_the_limits(tmp_path, llama, chunks, parts):
    source = checkpoint(llama, tmp_path / "checkpoint", sparse=True)
    npuc("compile", source, "-o", folder := tmp_path / "bundle", *STATEFUL, "--max-seq-len", 2048)
    assert (parameters_of(folder)["num_chunks"], parameters_of(folder)["split_lm_head"]) == (
        chunks,
        parts,
    )
    manifest = json.loads((folder / "manifest.json").read_text())
    for path in folder.glob("*.mlpackage"):
        # Sparse matrices are equal and stored once, so each is counted as often as it is used.
        assert (
            sum(each["size"] for each in manifest["blobs"] if each["file"].startswith(path.name))
            < 0.999e9
        )
        assert all(each.stat().st_size < 1e9 for each in path.rglob("*"))
        for function in coremltools.utils.load_spec(str(path)).mlProgram.functions.values():
            results = [
                each
                for op in function.block_specializations["CoreML8"].operations
                for each in op.outputs
            ]
            for each in (*function.inputs, *results):
                kind = (
                    each.type.stateType.wrappedType
                    if each.type.HasField("stateType")
                    else each.type
                )
                assert all(
                    axis.constant.size <= LONGEST_AXIS for axis in kind.tensorType.dimensions
                ), each.name
    shutil.rmtree(folder)


@pytest.fixture
def tampered(export, build):
    """Gives the failures of a bundle whose second chunk has been edited."""
    source = export(layers=3)
    bundle = build(source, *SMALL, "--chunks", 3)

    path = packages_of(bundle.folder)[1][1] / PROGRAM

    def run(edit):
        spec = coremltools.proto.Model_pb2.Model.FromString(path.read_bytes())
        edit(spec)
        path.write_bytes(spec.SerializeToString())
        reseal(bundle.folder, bundle.manifest)
        return failures_of(validate(bundle, source, exit_code=1))

    run.bundle = bundle
    return run


def operations(spec, function):
    return spec.mlProgram.functions[function].block_specializations["CoreML8"].operations


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize("function", ["infer", "prefill"])
def test_a_dropped_write_names_its_layer(tampered, function, half):
    def drop(spec):
        ops = operations(spec, function)
        del ops[[i for i, op in enumerate(ops) if op.type == "write_state"][half]]

    [failure] = tampered(drop)
    assert failure["layer"] == 1 and "layers_1" in failure["node"]
    assert (
        f"in {function}, the {['keys', 'values'][half]} of layer 1 are not written"
        in failure["message"]
    )


@pytest.mark.parametrize("function", ["infer", "prefill"])
def test_a_write_that_is_off_by_one_names_its_layer(tampered, function):
    def move(spec):
        ops = operations(spec, function)
        update = next(op for op in ops if op.type == "slice_update")
        constant = next(op for op in ops if op.type == "const" and op.outputs[0].type == next(
            each for each in ops if each.type == "concat" and each.outputs[0].name == update.inputs["begin"].arguments[0].name
        ).outputs[0].type)  # fmt: skip
        for corner in ("begin", "end"):
            add = type(update)(type="add", outputs=constant.outputs)
            add.inputs["x"].CopyFrom(update.inputs[corner])
            step = add.inputs["y"].arguments.add().value
            step.CopyFrom(constant.attributes["val"])
            step.immediateValue.tensor.ints.values[:] = [0, 0, 1, 0]
            add.outputs[0].name = update.inputs[corner].arguments[0].name = f"moved_{corner}"
            ops.insert(list(ops).index(update), add)

    [failure] = tampered(move)
    assert failure["layer"] == 1 and "from [1, 0, current_pos + 1, 0]" in failure["message"]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (
            lambda d: d.functions[1].state[0].type.stateType.arrayType.shape.__setitem__(2, 16),
            "state of 'prefill'",
        ),
        (lambda d: d.functions[0].ClearField("state"), "state of 'infer'"),
        (lambda d: setattr(d.functions[1], "name", "fill"), "state of 'prefill'"),
        (lambda d: setattr(d, "defaultFunctionName", "main"), "default function is 'main'"),
        (lambda d: setattr(d, "defaultFunctionName", "prefill"), "not infer, as the default"),
    ],
)
def test_a_wrong_description_fails(tampered, edit, cause):
    [failure] = tampered(lambda spec: edit(spec.description))
    assert cause in failure["message"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("batch_size: 8", "batch_size: 4", "batch_size is 4"),
        ("ffn: 8", "ffn: 6", "look for model_FFN_PF_lut6"),
    ],
)
def test_a_wrong_meta_file_fails(tampered, old, new, cause):
    meta = tampered.bundle.folder / "meta.yaml"
    meta.write_text(meta.read_text().replace(old, new))
    [failure] = tampered(lambda spec: None)
    assert cause in failure["message"]


@pytest.mark.parametrize(
    ("flags", "lengths"),
    [
        ([], (256, 64)),
        (["--max-seq-len", 100], (128, 64)),
        (["--max-seq-len", 16], (16, 16)),
        (["--prefill-length", 48], (240, 48)),
    ],
)
def test_the_cache_holds_whole_calls(tmp_path, build, flags, lengths):
    meta = parameters_of(
        build(
            write_checkpoint(tmp_path / "in", {"max_position_embeddings": 256}), *STATEFUL, *flags
        ).folder
    )
    assert (meta["context_length"], meta["batch_size"]) == lengths


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--stateful --max-seq-len 20000", "no axis over 16384"),
        ("--stateful --max-seq-len 8 --prefill-length 16", "too short for a prefill of 16"),
    ],
)
def test_bad_usage(tmp_path, flags, cause):
    source = write_checkpoint(tmp_path / "in", {"max_position_embeddings": 32768})
    command = ["compile", source, "--target", "coreml", "--dry-run", *flags.split()]
    assert cause in npuc(*command, exit_code=2).stderr


class MLCPUComputeDevice: ...


class MLNeuralEngineComputeDevice: ...


@pytest.mark.download
@pytest.mark.parametrize("form", ["--stateful", "--stateless"])
def test_the_chat_script_answers(tiny_chat, build, monkeypatch, capsys, form):
    bundle = build(tiny_chat, "--target", "coreml", form, "--max-seq-len", 128)
    monkeypatch.setattr(device_check, "open_package", Package)
    question = "What is the capital of France?"
    monkeypatch.setattr(sys, "argv", ["coreml_chat.py", str(bundle.folder), question])
    device_check.chat("")
    assert "Paris" in capsys.readouterr().out


def stand_in_plan(path, units):
    """Puts only gathers on the CPU."""
    space, spec = types.SimpleNamespace, coremltools.utils.load_spec(path)
    name = spec.description.defaultFunctionName or "main"
    block = space(operations=[space(operator_name=op.type) for op in operations(spec, name)])

    def usage(op):
        device = MLCPUComputeDevice if op.operator_name == "gather" else MLNeuralEngineComputeDevice
        return op.operator_name != "const" and space(preferred_compute_device=device())

    structure = space(program=space(functions={name: space(block=block)}))
    return space(model_structure=structure, get_compute_device_usage_for_mlprogram_operation=usage)


@pytest.mark.parametrize(
    "flags",
    [SMALL, ("--target", "coreml", "--stateless", "--max-seq-len", 16)],
    ids=["stateful", "single"],
)
def test_the_device_script_replays_a_recording(export, build, tmp_path, monkeypatch, capsys, flags):
    """Core ML is not at hand, so the script meets coremltools' own evaluation and a stand-in plan."""
    from coremltools.models.compute_plan import MLComputePlan

    source = export()
    bundle = build(source, *flags, "--chunks", 2)
    validate(bundle, source, "--decode", 2, "--prefill", 3, "--record", tmp_path / "recording.json")
    other = build(export(seed=1), *flags, "--chunks", 2)
    monkeypatch.setattr(device_check, "open_package", Package)
    monkeypatch.setattr(coremltools.utils, "compile_model", lambda path, _: path)
    monkeypatch.setattr(MLComputePlan, "load_from_path", stand_in_plan)
    for folder, exit_code in ((bundle.folder, 0), (other.folder, 1)):
        monkeypatch.setattr(
            sys, "argv", ["device_check.py", str(folder), str(tmp_path / "recording.json")]
        )
        assert device_check.main() == exit_code
    output = capsys.readouterr().out
    assert (
        f"{'prefill' if '--stateful' in flags else 'main'}: CPU 2 (gather); NeuralEngine" in output
    )


@pytest.mark.parametrize(
    ("flags", "most"),
    [
        ((), 0.03),
        (("--palettize", 4), 0.3),
        (("--palettize", 4, "--calibration-tokens", 1024), 0.3),
    ],
    ids=str,
)
def test_calibrated_palettes_and_the_int8_table_in_coremltools(fresh, build, flags, most):
    source = outlier_checkpoint(fresh("checkpoint"))
    exact = hosted_logits(build(source, *SMALL, "--palettize", "none").folder)
    bundle = build(source, *SMALL, *flags)
    assert relative_error(exact, hosted_logits(bundle.folder)) < most
    assert parameters_of(bundle.folder)["lut_lmhead"] == 8
    embeddings, (chunk,), _ = packages_of(bundle.folder)
    (table,) = Package(embeddings).main.find_ops(op_type="constexpr_blockwise_shift_scale")
    assert table.data.val.dtype == np.int8
    validate(bundle, source)
    blob = next(each for each in bundle.manifest["blobs"] if "up_proj" in each["name"])
    for package, place in ((embeddings, 1000), (chunk, blob["offset"] + 1000)):
        weights = package / "Data/com.apple.CoreML/weights/weight.bin"
        whole = weights.read_bytes()
        weights.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        reseal(bundle.folder, bundle.manifest)
        validate(bundle, source, exit_code=1)
        weights.write_bytes(whole)
