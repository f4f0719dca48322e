"""--target qnn, with none of Qualcomm's software."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import (
    TARGETS,
    attributes,
    editing,
    failures_of,
    logits_in_steps,
    npuc,
    relative_error,
    reseal,
    seeded_steps,
    validate,
)
from qnn_runtimes import logits_on_cpu, stages_of
from tiny_files import write_checkpoint

pytestmark = pytest.mark.skipif("qnn" not in TARGETS, reason="built without that target")

QNN = ("--target", "qnn")


def nodes_in(file):
    return onnx.load(file, load_external_data=False).graph.node


def places_in(file):
    graph = onnx.load(file, load_external_data=False).graph
    return {
        t.name: {e.key: e.value for e in t.external_data}
        for t in graph.initializer
        if t.external_data
    }


@pytest.mark.parametrize(
    "flags", [[], ["--parts", 3], ["--attention", "fused"], ["--attention", "plain"]]
)
def test_the_pipeline_computes_what_its_source_does(export, build, flags):
    source = export(layers=3, dtype="float32", head_norms=True)
    bundle = build(source, *QNN, *flags)
    steps = seeded_steps(70)
    assert (
        relative_error(logits_in_steps(source, steps), logits_on_cpu(bundle.folder, steps)) < 1e-4
    )
    validate(bundle, source)


def test_a_head_that_counts_as_part_of_a_layer_still_gives_the_logits(export, build):
    source = export(layers=1, dtype="float32")
    with editing(source) as editor:
        norm = editor.node("layers.0/post_attention_norm")
        editor.graph.node.remove(norm)
        for node in editor.graph.node:
            node.input[:] = [
                norm.input[0] if each and each in norm.output else each for each in node.input
            ]
    validate(build(source, *QNN), source)


def test_context_and_iterator_share_their_weights(export, build):
    bundle = build(export(), *QNN)
    context, iterator = (
        places_in(bundle.folder / f"{name}.onnx") for name in ("context", "iterator")
    )
    shared = {name: place for name, place in context.items() if "proj" in name}
    assert len(shared) >= 14 and shared.items() <= iterator.items()
    assert list(stages_of(bundle.folder)[0]) == ["embeddings", "context", "iterator", "lm_head"]


def test_a_large_model_is_cut_into_parts_of_a_gigabyte(export, tmp_path):
    source = export(
        layers=24, hidden=4096, intermediate=14336, heads=32, kv_heads=8, head_size=128, sparse=True
    )
    report = json.loads(
        npuc("compile", source, *QNN, "--attention", "plain", "--dry-run", "--json").stdout
    )
    assert report["partitions"]["npu"] == 4


def test_the_report_says_why_attention_is_on_the_cpu(export, build):
    for options, reason in ((dict(window=4), "sliding window"), (dict(softcap=3.0), "softcap")):
        reasons = build(export(**options), *QNN, "--attention", "plain").cpu.values()
        assert sum(reason in each for each in reasons) == 2


def test_attention_updates_an_fp16_cache_in_place_on_the_cpu(export, build, tmp_path):
    bundle = build(export(dtype="float32"), *QNN, "--max-seq-len", 128)
    assert sum("--attention cpu" in each for each in bundle.cpu.values()) == 2
    # ONNX Runtime would put Casts around an operator that it cannot run in fp16.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "loaded.onnx")
    session = onnxruntime.InferenceSession(bundle.folder / "iterator.onnx", options)
    caches = [each for each in session.get_inputs() if each.name.startswith("past_key_values.")]
    assert {each.type for each in caches} == {"tensor(float16)"}
    assert bundle.report["memory"]["kv_cache_bytes"] == sum(2 * np.prod(c.shape) for c in caches)
    assert {
        node.op_type
        for node in nodes_in(tmp_path / "loaded.onnx")
        for name in (*node.input, *node.output)
        if name.startswith(("past_key_values.", "present."))
    } == {"GroupQueryAttention"}


def export_with_gelu(export, approximate):
    """The Gelu's input reaches far from 0 on both sides."""
    source = export(dtype="float32")
    with editing(source) as model:
        model.interpose("layers.0/gated:0", "Mul", "wide", [model.put("factor", np.float32(20))])
        model.interpose("wide:0", "Gelu", "gelu", approximate=approximate)
        next(each for each in model.model.opset_import if not each.domain).version = 21
    return source


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_keeps_its_values(export, build, approximate):
    source = export_with_gelu(export, approximate)
    bundle = build(source, *QNN)
    assert "Gelu" not in {node.op_type for node in nodes_in(bundle.folder / "context.onnx")}
    validate(bundle, source, "--max-error", 1e-5)


def test_the_x2_elite_is_chip_88(export, build):
    stages, _ = stages_of(build(export(), *QNN, "--chip", "x2-elite").folder)
    assert stages["context"]["session_options"]["provider_options"][0]["qnn"]["soc_model"] == "88"


@pytest.mark.parametrize(("number", "exit_code"), [("87", 0), ("60", 1)])
def test_only_the_x2_elites_former_number_still_validates(export, build, number, exit_code):
    bundle = build(export(), *QNN, "--chip", "x2-elite")
    config = bundle.folder / "genai_config.json"
    config.write_text(config.read_text().replace('"88"', f'"{number}"'))
    reseal(bundle.folder, bundle.manifest)
    assert bool(failures_of(validate(bundle, exit_code=exit_code))) == bool(exit_code)


def test_only_the_head_rounds_its_input(tmp_path, build):
    bundle = build(write_checkpoint(tmp_path / "in"), *QNN)
    for model, level in (("context", None), ("lm_head", 4)):
        matmuls = [n for n in nodes_in(bundle.folder / f"{model}.onnx") if "NBits" in n.op_type]
        assert {attributes(node).get("accuracy_level") for node in matmuls} == {level}


def test_the_pad_id_is_no_token(export, build):
    source = export()
    bundle = build(source, *QNN)
    config = json.loads((bundle.folder / "genai_config.json").read_text())
    assert config["model"]["pad_token_id"] == -1
    config["model"]["pad_token_id"] = int(np.ravel(config["model"]["eos_token_id"])[0])
    (bundle.folder / "genai_config.json").write_text(json.dumps(config))
    reseal(bundle.folder, bundle.manifest)
    assert "it ends a turn" in failures_of(validate(bundle, exit_code=1))[0]["message"]


@pytest.mark.parametrize("file", ["layers.onnx.data", "context.onnx", "iterator.onnx"])
def test_a_planted_fault_fails_with_its_layer(export, build, file):
    source = export(layers=3)
    bundle = build(source, *QNN)
    path = bundle.folder / file
    if file.endswith(".data"):
        data = np.fromfile(path, np.uint8)
        [place] = [
            p
            for n, p in places_in(bundle.folder / "context.onnx").items()
            if n == "layers.1/up_proj.quants"
        ]
        data[int(place["offset"]) + 5] ^= 1
        data.tofile(path)
    else:
        model = onnx.load(path, load_external_data=False)
        next(
            n for n in model.graph.node if n.op_type == "Tanh" and "layers.1" in n.name
        ).op_type = "Sigmoid"
        path.write_bytes(model.SerializeToString())
    reseal(bundle.folder, bundle.manifest)
    assert failures_of(validate(bundle, source, exit_code=1))[0]["layer"] == 1


def test_the_first_operator_that_overflows_is_named(export, build):
    source = export(dtype="float32")
    with editing(source) as model:
        model.interpose(
            "layers.1/gated:0", "Mul", "layers.1/huge", [model.put("factor", np.float32(1e7))]
        )
    [failure] = failures_of(validate(build(source, *QNN), source, exit_code=1))
    assert failure["node"] == "layers.1/huge" and "overflows fp16" in failure["message"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--prefill-length", 200], "no room for an answer"),
        (["--parts", 3], "2 layers"),
        (["--qnn-provider", "nowhere"], "pip install onnxruntime-qnn"),
        (["--share-binaries"], "--qnn-provider"),
    ],
)
def test_a_wrong_option_names_its_cause(export, tmp_path, flags, cause):
    assert (
        cause in npuc("compile", export(), "-o", tmp_path / "out", *QNN, *flags, exit_code=2).stderr
    )
    assert not (tmp_path / "out").exists()
