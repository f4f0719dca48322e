"""--target qnn, with none of Qualcomm's software."""

import json

import numpy as np
import onnx
import pytest
from helpers import (
    TARGETS,
    TINY_LLAMA,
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

pytestmark = pytest.mark.skipif("qnn" not in TARGETS, reason="built without that target")

QNN = ("--target", "qnn")


def places_in(file):
    graph = onnx.load(file, load_external_data=False).graph
    return {
        t.name: {e.key: e.value for e in t.external_data}
        for t in graph.initializer
        if t.external_data
    }


@pytest.mark.parametrize(
    "flags", [[], ["--parts", 3], ["--attention", "fused"], ["--attention", "cpu"]]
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
    report = json.loads(npuc("compile", source, *QNN, "--dry-run", "--json").stdout)
    assert report["partitions"]["npu"] == 4


def test_the_report_says_why_attention_is_on_the_cpu(export, build):
    for options, reason in ((dict(window=4), "sliding window"), (dict(softcap=3.0), "softcap")):
        reasons = build(export(**options), *QNN).cpu.values()
        assert sum(reason in each for each in reasons) == 2


def test_the_pad_id_is_no_token_of_a_chat(build):
    config = json.loads((TINY_LLAMA / "genai_config.json").read_text())["model"]
    _, model = stages_of(build(TINY_LLAMA, *QNN).folder)
    assert model["pad_token_id"] not in np.ravel([config["eos_token_id"], config["bos_token_id"]])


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
            n for n in model.graph.node if n.op_type == "Sigmoid" and "layers.1" in n.name
        ).op_type = "Tanh"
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
