"""--embedding, judged by the rows that stock ONNX Runtime looks up."""

import re

import numpy as np
import onnx
import pytest
from helpers import ALL_INT4, TARGETS, UNQUANTIZED, editing, npuc, reseal, validate
from onnx.utils import Extractor
from onnxruntime import InferenceSession
from tiny_files import seeded_tensors, write_checkpoint, write_tiny_gguf

from scripts.llama_shapes import Llama

TABLE = "model.embed_tokens.weight"
FLOATS = seeded_tensors(Llama(), "checkpoint")[TABLE]
ONNX = ("--target", "onnx")


def looked_up(bundle):
    model = onnx.load(bundle.model_file)
    rows = next(node for node in model.graph.node if node.op_type.endswith("Normalization")).input[
        0
    ]
    lookup = Extractor(model).extract_model(["input_ids"], [rows])
    tokens = np.arange(len(FLOATS))[None]
    return InferenceSession(lookup.SerializeToString()).run(None, {"input_ids": tokens})[0][0]


def size_of(bundle):
    return (bundle.folder / "model.onnx.data").stat().st_size


def test_int8_has_a_scale_for_each_token(fresh, build):
    table = FLOATS * np.float32(np.logspace(-6, 0, len(FLOATS)))[:, None]
    table[7] = 0
    source = write_checkpoint(fresh("checkpoint"), tensors={TABLE: table})
    bundle = build(source, *UNQUANTIZED, "--embedding", "int8")
    half_steps = np.abs(table).max(axis=1, keepdims=True) / 254
    assert (np.abs(looked_up(bundle) - table) <= 1.001 * half_steps).all()
    assert size_of(build(source, *UNQUANTIZED)) - size_of(bundle) > 0.7 * table.nbytes
    validate(bundle, source)


@pytest.mark.parametrize(
    ("head", "flags", "shares"),
    [
        (..., [], True),
        (..., ["--symmetric"], True),
        (FLOATS, ["--block-size", 64], True),
        # A row would have a single zero point.
        (..., ["--block-size", 128], False),
        (..., ["--keep-float", "lm_head"], False),
        (FLOATS * 2, [], False),
    ],
)
def test_int4_shares_the_blocks_of_a_tied_head(fresh, build, head, flags, shares):
    config = {"tie_word_embeddings": head is ...}
    source = write_checkpoint(fresh("checkpoint"), config, {"lm_head.weight": head})
    bundle = build(source, *ONNX, *flags, "--embedding", "int4")
    assert np.linalg.norm(looked_up(bundle) - FLOATS) < 0.1 * np.linalg.norm(FLOATS)
    saved = size_of(build(source, *ONNX, *ALL_INT4, *flags)) - size_of(bundle)
    assert saved > 0.8 * FLOATS.nbytes
    assert (saved == FLOATS.nbytes) == shares
    validate(bundle, source)


@pytest.mark.parametrize("embedding", ["int8", "int4"])
def test_each_kind_of_source_validates_on_ryzen_ai(fresh, build, export, embedding):
    tied = write_checkpoint(
        fresh("checkpoint"), {"tie_word_embeddings": True}, {"lm_head.weight": ...}
    )
    gguf = write_tiny_gguf(fresh("model").with_suffix(".gguf"))
    for source, flags in [
        (tied, ["--kernels", "v2"]),
        (export(), ["--strategy", "npu"]),
        (gguf, []),
    ]:
        bundle = build(source, *flags, "--embedding", embedding)
        assert bundle.counts["quantize_embedding"] == 1
        validate(bundle, source)


@pytest.mark.parametrize(
    ("embedding", "part"),
    [("int8", "quants"), ("int8", "scales"), ("int4", "quants"), ("int4", "scales"), ("int4", "zero_points")],
)  # fmt: skip
def test_validation_finds_a_changed_table(fresh, build, embedding, part):
    source = write_checkpoint(fresh("checkpoint"))
    bundle = build(source, *ONNX, "--embedding", embedding)
    with editing(bundle.folder) as editor:
        changed = editor.array(f"{TABLE}.{part}").copy()
        changed.view(np.uint8)[-1, -1] ^= 1
        editor.put(f"{TABLE}.{part}", changed)
    reseal(bundle.folder, bundle.manifest)
    output = npuc("validate", bundle.folder, "--against", source, exit_code=1).stdout
    assert f"the table '{TABLE}' is not the source's" in output
    assert re.search(f"(token|column) {len(FLOATS) - 1}", output)


def test_a_flag_that_has_no_effect_says_so(build, export):
    def warnings(source, *flags):
        return " ".join(build(source, "--embedding", "int8", *flags).report["warnings"])

    assert "finds no float table" in warnings(export(tied=True))
    assert "--embedding has no effect" in warnings(export(), "--skip-pass", "quantize_embedding")


@pytest.mark.skipif("coreml" not in TARGETS, reason="this build has no Core ML target")
def test_core_ml_warns(export):
    flags = ["--target", "coreml", "--stateless", "--embedding", "int8", "--dry-run"]
    assert "--embedding int8 has no effect" in npuc("compile", export(), *flags).stdout
