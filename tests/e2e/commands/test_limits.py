"""Past each limit of docs/4-reference/limits.md, the refusal needs little memory and little time."""

import json
import os
import resource
import struct

import onnx
import pytest
from helpers import TINY_LLAMA, npuc
from onnx import helper
from tiny_files import write_checkpoint

from bench.inputs import field_start

GRAPH, NODE, VALUE_INFO, ATTRIBUTE, BODY = 7, 1, 13, 5, 6


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def refusal(*arguments):
    return npuc(*arguments, exit_code=2, preexec_fn=capped).stderr


def field(number, content):
    return field_start(number, len(content)) + content


def nested(depth):
    graph = b""
    for _ in range(depth):
        graph = field(NODE, field(ATTRIBUTE, field(BODY, graph)))
    return graph


GRAPHS = {
    "more than 1000000 nodes": lambda: field(NODE, b"") * 30_000_000,
    "more than 1000000 nodes ": lambda: (
        field(NODE, field(ATTRIBUTE, field(BODY, field(NODE, b"") * 400))) * 20_000
    ),
    "more than 20000000 fields": lambda: field(VALUE_INFO, b"") * 30_000_000,
    "nested too deeply": lambda: nested(5000),
    "nested too deeply ": lambda: nested(40),
}


@pytest.mark.parametrize("cause", GRAPHS)
def test_a_graph(tmp_path, cause):
    (tmp_path / "model.onnx").write_bytes(field(GRAPH, GRAPHS[cause]()))
    assert cause.strip() in refusal("compile", tmp_path, "--dry-run")


@pytest.mark.parametrize(
    ("callee", "cause"),
    [(lambda i: i, "call"), (lambda i: i + 1, "nodes")],
    ids=["recursion", "doubling"],
)
def test_functions_that_never_end(tmp_path, callee, cause):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)]

    def function(i):
        call = dict(op_type=f"F{callee(i)}", domain="own") if i < 30 else dict(op_type="Neg")
        body = [helper.make_node(inputs=[a], outputs=[b], **call) for a, b in ("xt", "ty")]
        return helper.make_function("own", f"F{i}", ["x"], ["y"], body, opsets)

    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph(
        [helper.make_node("F0", ["x"], ["y"], domain="own")], "calls", [x], [y]
    )
    onnx.save(
        helper.make_model(graph, opset_imports=opsets, functions=map(function, range(31))),
        tmp_path / "model.onnx",
    )
    assert cause in refusal("compile", tmp_path, "--dry-run", "--target", "onnx")


MANY_KEYS = json.dumps(dict.fromkeys(map(str, range(500_000)), 0), separators=",:")
DOCUMENTS = {
    "nested more than 64": '{"a":' + "[" * 500_000,
    "too many keys": MANY_KEYS,
    "the limit is": None,
}


@pytest.mark.parametrize("cause", DOCUMENTS)
@pytest.mark.parametrize(
    "name", ["config.json", "genai_config.json", "model.safetensors.index.json", "report.json"]
)
def test_a_json_file(tmp_path, name, cause):
    folder = write_checkpoint(tmp_path / "model")
    if "index" in name:
        (folder / "model.safetensors").unlink()
    (folder / name).write_text(DOCUMENTS[cause] or "{")
    if not DOCUMENTS[cause]:
        os.truncate(folder / name, 1 << 34)
    command = (
        ["diff", folder / name, folder / name]
        if name == "report.json"
        else ["compile", folder, "--dry-run"]
    )
    assert cause in refusal(*command)


@pytest.mark.parametrize(
    ("header", "claimed", "cause"),
    [(MANY_KEYS, None, "too many keys"), ("{", 1 << 33, "its header claims")],
    ids=["keys", "size"],
)
def test_a_safetensors_header(tmp_path, header, claimed, cause):
    file = write_checkpoint(tmp_path / "model") / "model.safetensors"
    file.write_bytes(struct.pack("<Q", claimed or len(header)) + header.encode())
    os.truncate(file, 1 << 34)
    assert cause in refusal("compile", file, "--dry-run")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("passes: " + "[" * 100_000, "not valid YAML"),
        ("#" * (2 << 20), "the limit is"),
        ("inherit_passes_before: [own.yaml]", "in a circle"),
        (
            "passes:\n  - tidy: &a {exclude: ["
            + "x," * 100_000
            + "]}\n"
            + "  - tidy: *a\n" * 50_000,
            "more than 256",
        ),
    ],
    ids=["nesting", "size", "circle", "aliases"],
)
def test_a_strategy(tmp_path, text, cause):
    (tmp_path / "own.yaml").write_text(text)
    assert cause in refusal("compile", TINY_LLAMA, "--dry-run", "--strategy", tmp_path / "own.yaml")


def test_a_config_with_endless_layers(tmp_path):
    assert "layers" in refusal(
        "compile", write_checkpoint(tmp_path / "model", {"num_hidden_layers": 1 << 24}), "--dry-run"
    )


def test_a_sentencepiece_model_of_endless_pieces(tmp_path):
    folder = write_checkpoint(tmp_path / "model")
    (folder / "tokenizer.model").write_bytes(field(1, b"") * 30_000_000)
    result = npuc("compile", folder, "--dry-run", exit_code=None, preexec_fn=capped)
    assert "more than 2097152 tokens" in result.stdout + result.stderr
