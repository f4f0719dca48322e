"""--target qnn --activations uint16"""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import (
    TARGETS,
    TINY_LLAMA,
    Editor,
    npuc,
    relative_error,
    reseal,
    seeded_steps,
    validate,
)
from qnn_runtimes import encodings_of_weights, logits_on_cpu, simulate
from recent_families import RECENT, write_recent
from test_checkpoints import CASES, seeded
from tiny_files import seeded_tensors, with_tokenizer, write_checkpoint

from scripts.llama_shapes import Llama

pytestmark = pytest.mark.skipif("qnn" not in TARGETS, reason="built without that target")

UINT16 = ("--target", "qnn", "--activations", "uint16", "--max-seq-len", 192)
STEPS = seeded_steps(70)
# QNN_QUANTIZATION_ENCODING_BLOCKWISE_EXPANSION
LPBQ = 5


@pytest.fixture
def source(fresh):
    """Its values are wide enough for the iterator's tiles."""
    llama = Llama(kv_heads=4)
    return write_checkpoint(
        fresh("checkpoint"), llama.config(), seeded_tensors(llama, "checkpoint")
    )


def layers_of(bundle):
    return Editor(onnx.load(bundle.folder / "context.onnx"))


def matmuls_of(editor):
    return [node for node in editor.graph.node if node.op_type == "MatMulNBits"]


def tamper(bundle, edit):
    for name in ("context.onnx", "iterator.onnx"):
        editor = Editor(onnx.load(bundle.folder / name))
        edit(editor, matmuls_of(editor)[-1])
        onnx.save(editor.model, bundle.folder / name)
    reseal(bundle.folder, bundle.manifest)


def failure_of(bundle, *source):
    return validate(bundle, *source, exit_code=1)["first_failure"]["message"]


@pytest.mark.parametrize("flags", ["", "--calibration-tokens 256", "--parts 2 --attention plain"])
def test_the_scales_are_on_the_providers_grid(build, source, flags):
    bundle = build(source, *UINT16, *flags.split())
    assert {"integer", "pairs"} <= {check["name"] for check in validate(bundle, source)["checks"]}
    editor = Editor(onnx.load(min(bundle.folder.glob("context*.onnx"))))
    for node in matmuls_of(editor):
        scales = np.float64(editor.array(node.input[2]))
        multiples = 16 * scales / scales.max(1, keepdims=True)
        assert len(node.input) == 3 and set(multiples.flat) <= set(range(1, 17))
    assert not any(name.endswith("Linear") for name in bundle.cpu)


def test_an_export_in_fp16_needs_requantizing(build):
    assert "--requantize" in npuc("compile", TINY_LLAMA, *UINT16, "--dry-run", exit_code=2).stderr
    validate(build(TINY_LLAMA, *UINT16, "--requantize"), TINY_LLAMA)


@pytest.mark.parametrize("flags", ["--no-calibrate", "--block-size 32", "--max-size 1GiB"])
def test_a_flag_that_cannot_hold_is_named(source, flags):
    assert (
        f"leave out {flags.split()[0]}"
        in npuc("compile", source, *UINT16, *flags.split(), "--dry-run", exit_code=2).stderr
    )


def test_a_window_of_16_is_never_written(build, source):
    bundle = build(source, *UINT16, "--prefill-length", 16)
    assert bundle.manifest["qnn"]["prefill_length"] == 32
    assert "wrong for 16 tokens" in "".join(bundle.report["warnings"])


def test_wider_matrices_stay_in_floats(build, source):
    bundle = build(source, *UINT16, "--keep-int8", "up_proj")
    assert "only 4-bit matmuls" in bundle.misses("qnn_pairs")[0]
    validate(bundle, source)
    assert (
        "have none"
        in npuc("compile", source, *UINT16, "--quantize", "int8", "--dry-run", exit_code=2).stderr
    )


def with_scales(change):
    def edit(editor, matmul):
        n, k = (next(a.i for a in matmul.attribute if a.name == name) for name in "NK")
        matmul.input[2] = editor.put("other scales", change(np.ones((n, k // 16), np.float16)))

    return edit


def with_zero_points(editor, matmul):
    n, blocks, _ = editor.array(matmul.input[1]).shape
    matmul.input.append(editor.put("zeros", np.full((n, blocks // 2), 0x77, np.uint8)))


def with_float_silu(editor, _):
    givers = {node.output[0]: node for node in editor.graph.node}
    sigmoid = next(node for node in editor.graph.node if node.op_type == "Sigmoid")
    sigmoid.input[0] = givers[givers[sigmoid.input[0]].input[0]].input[0]


def with_unlike_halves(editor, matmul):
    dequantize = next(node for node in editor.graph.node if node.output[0] == matmul.input[0])
    dequantize.input[1] = editor.put("other scale", np.float16(1))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (with_scales(np.negative), "negative scale"),
        (with_scales(lambda scales: scales.cumsum(1) + 0.1), "not 1 to 16 sixteenths"),
        (with_zero_points, "zero points"),
        (with_float_silu, "does not stand between pairs"),
        (with_unlike_halves, "one positive scale"),
    ],
)
def test_validate_refuses_what_the_provider_gets_wrong_in_silence(build, source, edit, cause):
    bundle = build(source, *UINT16)
    tamper(bundle, edit)
    assert cause in failure_of(bundle)


@pytest.mark.parametrize(
    "option", ["enable_block_quant_weight_optimization", "offload_graph_io_quantization"]
)
def test_validate_misses_an_option(build, source, option):
    bundle = build(source, *UINT16)
    config = bundle.folder / "genai_config.json"
    config.write_text(config.read_text().replace(option, "other"))
    reseal(bundle.folder, bundle.manifest)
    assert option in failure_of(bundle)


@pytest.mark.parametrize(
    ("op_type", "value"), [("Clip", np.float16(-1)), ("QuantizeLinear", np.float16(1))]
)
def test_the_iterators_tiles_must_change_no_value(build, source, op_type, value):
    bundle = build(source, *UINT16)
    assert not any("/tiled/" in node.name for node in layers_of(bundle).graph.node)
    editor = Editor(onnx.load(bundle.folder / "iterator.onnx"))
    tiled = [node for node in editor.graph.node if "/tiled/" in node.name]
    assert sum(node.op_type == "Add" for node in tiled) >= 2
    editor.put(next(node for node in tiled if node.op_type == op_type).input[1], value)
    onnx.save(editor.model, bundle.folder / "iterator.onnx")
    reseal(bundle.folder, bundle.manifest)
    assert "differ here" in failure_of(bundle)


def test_a_clipped_tensor_is_named(build, source, fresh):
    def narrow(editor, matmul):
        name = next(node for node in editor.graph.node if node.output[0] == matmul.input[0]).input[
            1
        ]
        editor.put(name, editor.array(name) / np.float16(256))

    bundle, text = build(with_tokenizer(source), *UINT16), fresh("text")
    text.write_text("What is the capital of France? " * 4)
    evaluate = ("eval", bundle.folder, "--against", source, "--text", text, "--layer-tokens", 0)
    assert "clipped" not in npuc(*evaluate).stdout
    tamper(bundle, narrow)
    clipped = re.compile(r"layers\.1/mlp\S* is clipped")
    assert clipped.search(npuc(*evaluate).stdout) and clipped.search(failure_of(bundle, source))


def check_on_simulator(bundle, scratch):
    logits, _ = simulate(bundle.folder, STEPS, scratch)
    expected = logits_on_cpu(bundle.folder, STEPS)
    assert max(map(relative_error, expected[:, None], logits[:, None])) < 0.02
    assert encodings_of_weights(scratch) == [LPBQ] * 2 * len(matmuls_of(layers_of(bundle)))


@pytest.mark.download
def test_the_provider_takes_every_matmul_as_lpbq(build, source, fresh):
    import onnxruntime_qnn

    check_on_simulator(build(source, *UINT16), fresh("run"))
    provider = Path(onnxruntime_qnn.get_library_path()).parent
    said = npuc(
        "compile", source, "-o", fresh("prepared"), *UINT16, "--qnn-provider", provider
    ).stdout
    assert re.search(r"estimates layer 0 at [1-9]\d* us for 1 token .* related chip", said)


AMPLIFYING = {
    "muse_glimmer_text": "its sharp attention amplifies fp16: 2.1% on the simulator, and 1.9% with no pairs",
    "qwen3_5_moe_text": "at one token, a delta rule and its norm turn an error of 0.7% into 6%",
}


def choosing_all_experts(settings):
    """Otherwise a near tie may send a token to another expert, which moves all later ones."""
    counts = ("num_experts", "num_local_experts", "n_routed_experts")
    experts = max(settings.get(key, 0) for key in counts)
    chosen = dict(
        num_experts_per_tok=experts, top_k_experts=experts, topk_group=settings.get("n_group")
    )
    return {key: count for key, count in chosen.items() if key in settings}


@pytest.mark.sweep
@pytest.mark.parametrize("chip", ["x-elite", "x2-elite"])
@pytest.mark.parametrize("name", [*CASES, *RECENT])
def test_every_family(build, fresh, request, name, chip):
    folder = fresh("checkpoint")
    if name in CASES:
        seeded(*CASES[name]).save_pretrained(folder)
    else:
        write_recent(name, folder, **choosing_all_experts(RECENT[name]))
    bundle = build(folder, *UINT16, "--chip", chip)
    validate(bundle, folder)
    if name in AMPLIFYING:
        request.applymarker(pytest.mark.xfail(reason=AMPLIFYING[name], raises=AssertionError))
    check_on_simulator(bundle, fresh("run"))
