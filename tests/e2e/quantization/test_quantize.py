import json

import numpy as np
import onnx
import pytest
from helpers import (
    ALL_INT4,
    Bundle,
    attributes,
    contents,
    editing,
    last_logits,
    npuc,
    relative_error,
    tampering,
    validate,
)
from onnx import helper, numpy_helper
from tiny_files import write_checkpoint, write_mixture

from scripts.decoding import open_session

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def reseeded():
    """A test's numbers must not depend on the tests before it."""
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


def write_matmul(folder, nodes, k, n, **constants):
    declare = helper.make_tensor_value_info
    graph = helper.make_graph(
        nodes, "matmul", [declare("x", 1, ["B", "S", k])], [declare("y", 1, ["B", "S", n])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )  # fmt: skip
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    folder.mkdir()
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), folder / "model.onnx")
    return folder


def write_float(folder, weights, by_column=False):
    nodes = [helper.make_node("Transpose", ["w"], ["t"])] if by_column else []
    nodes.append(helper.make_node("MatMul", ["x", "t" if by_column else "w"], ["y"], "matmul"))
    return write_matmul(
        folder, nodes, *weights.shape, w=np.float32(weights.T if by_column else weights)
    )


def matrix_of(folder):
    """What stock ONNX Runtime multiplies by."""
    session = open_session(folder / "model.onnx")
    return session.run(
        None, {"x": np.eye(session.get_inputs()[0].shape[-1], dtype=np.float32)[None]}
    )[0][0]


def error_of(matrix, original):
    return np.linalg.norm(matrix - original) / np.linalg.norm(original)


def rounded_to_whole_range(weights, block):
    padded = np.pad(weights, ((0, -len(weights) % block), (0, 0))).reshape(
        -1, block, weights.shape[1]
    )
    low, high = (
        np.minimum(padded.min(1, keepdims=True), 0),
        np.maximum(padded.max(1, keepdims=True), 0),
    )
    scale = (high - low) / 15
    zero = np.round(-low / scale)
    return (np.clip(np.round(padded / scale), -zero, 15 - zero) * scale).reshape(
        -1, weights.shape[1]
    )[: len(weights)]


@pytest.mark.parametrize("block", [32, 64, 128])
@pytest.mark.parametrize(("k", "n"), [(256, 64), (200, 1037), (40, 3)])
def test_the_search_beats_plain_rounding_and_reports_its_error(fresh, build, k, n, block):
    weights = RANDOM.standard_t(8, (k, n)) * 0.05
    bundle = build(write_float(fresh("float"), weights), "--target", "onnx", "--block-size", block)
    error = error_of(matrix_of(bundle.folder), weights)
    assert error < 0.97 * error_of(rounded_to_whole_range(weights, block), weights)
    quantization = bundle.report["quantization"]
    assert (quantization["lossy"], quantization["block_size"]) == (True, block)
    assert quantization["tensors"][0]["relative_error"] == pytest.approx(error, abs=2e-6)
    assert any("lossy" in warning for warning in bundle.report["warnings"])


@pytest.mark.parametrize("size", [1e3, 1, 1e-5])
def test_scales_are_exact_in_bf16_and_fp16(fresh, build, size):
    weights = RANDOM.normal(0, size, (64, 64))
    weights[:32, 0] = 0
    weights[:, 1] = np.abs(weights[:, 1])
    bundle = build(write_float(fresh("float"), weights), "--target", "onnx")
    model = onnx.load(bundle.model_file)
    scales = next(numpy_helper.to_array(t) for t in model.graph.initializer if t.name == "w.scales")
    assert not (scales.view(np.uint32) & 0xFFFF).any()
    assert (scales.astype(np.float16) == scales).all()
    assert error_of(matrix_of(bundle.folder), weights) < 0.09


def test_layout_and_threads_do_not_change_a_bit(fresh, build):
    weights = RANDOM.normal(size=(200, 1037))
    by_row, by_column = (write_float(fresh("float"), weights, each) for each in (False, True))
    assert contents(build(by_row, "--threads", 1).folder) == contents(
        build(by_row, "--threads", 8).folder
    )
    assert (build(by_row).folder / "model.bin").read_bytes() == (
        build(by_column).folder / "model.bin"
    ).read_bytes()


def test_a_weight_that_is_not_finite_is_named(fresh):
    weights = RANDOM.normal(size=(64, 64))
    weights[3, 5] = np.nan
    output = fresh("bundle")
    result = npuc("compile", write_float(fresh("float"), weights), "-o", output, exit_code=2)
    assert "element 197 is nan" in result.stderr
    assert not output.exists()


def test_a_dry_run_reads_no_weights(plain):
    report = json.loads(npuc("compile", plain(), "--dry-run", "--json").stdout)
    assert {each["relative_error"] for each in report["quantization"]["tensors"]} == {None}


def test_quantize_none_leaves_nothing_for_the_npu(plain):
    result = npuc("compile", plain(), "--dry-run", "--quantize", "none", exit_code=1)
    assert "not 4-bit" in result.stderr


def nbits(bits, block, **more):
    k, n, blocks = 128, 70, 128 // block
    operands = {
        "w": RANDOM.integers(0, 256, (n, blocks, block * bits // 8), np.uint8),
        "s": np.float32(RANDOM.uniform(0.5, 1, (n, blocks))),
    }
    operands |= {name: make(n, blocks) for name, make in more.items()}
    inputs = ["x", *(name if name in operands else "" for name in "wszgb")]
    node = helper.make_node(
        "MatMulNBits", inputs, ["y"], domain="com.microsoft", K=k, N=n, bits=bits, block_size=block
    )
    return [node], operands


def qdq(dtype, scales, transposed=False, **options):
    shape = (70, 128) if transposed else (128, 70)
    operands = {"w": RANDOM.integers(0, 256, shape).astype(dtype), "s": np.asarray(RANDOM.uniform(0.5, 1, scales), np.float32),
                "z": np.asarray(RANDOM.integers(-9, 9, scales) + (128 if dtype == np.uint8 else 0), dtype)}  # fmt: skip
    nodes = [helper.make_node("DequantizeLinear", ["w", "s", "z"], ["f"], **options)]
    nodes += [helper.make_node("Transpose", ["f"], ["t"])] if transposed else []
    return [*nodes, helper.make_node("MatMul", ["x", nodes[-1].output[0]], ["y"])], operands


UNFIT = {
    "8 bits": nbits(8, 32),
    "8 bits, zero points and bias": nbits(8, 64, z=lambda n, b: RANDOM.integers(100, 150, (n, b), np.uint8), b=lambda n, b: np.float32(RANDOM.normal(size=n))),
    "blocks of 16": nbits(4, 16),
    "float zero points": nbits(4, 32, z=lambda n, b: np.float32(RANDOM.uniform(6, 9, (n, b)))),
    "g_idx": nbits(4, 32, g=lambda n, b: np.int32(RANDOM.permutation(128) // 32)),
    "int8 for each column": qdq(np.int8, (70,), axis=1),
    "int8 for each stored row": qdq(np.int8, (70,), transposed=True, axis=0),
    "uint8 for all": qdq(np.uint8, ()),
    "int8 in blocks": qdq(np.int8, (4, 70), axis=0, block_size=32),
}  # fmt: skip


@pytest.mark.parametrize("name", UNFIT)
def test_requantizing_takes_what_the_npu_cannot(fresh, build, name):
    nodes, operands = UNFIT[name]
    source = write_matmul(fresh("unfit"), nodes, 128, 70, **operands)
    npuc("compile", source, "--dry-run", exit_code=1)
    stock = build(source, "--requantize", "--target", "onnx")
    assert attributes(stock.model.graph.node[0])["bits"] == 4
    assert error_of(matrix_of(stock.folder), matrix_of(source)) < 0.08
    validate(build(source, "--requantize"), source)


def test_requantizing_leaves_fit_weights_alone(export, build):
    assert build(export(), "--requantize").report["quantization"] is None


def test_validation_keeps_the_two_errors_apart(plain, build):
    source = plain()
    bundle = build(source)
    result = validate(bundle, source)
    assert result["quantization"]["relative_l2"] > 3 * result["logits"]["tolerance"]
    assert [each["name"] for each in result["checks"]][-5:-1] == [
        "prepare",
        "quantize",
        "operators",
        "logits",
    ]
    with tampering(bundle) as tamperer:
        tamperer.tensor("layers.1.ssmlp", -1)[3000] ^= 0x44
    assert validate(Bundle(bundle.folder), source, exit_code=1)["first_failure"]["layer"] == 1


def test_a_factor_goes_into_the_weights_before_they_are_quantized(fresh, build):
    weights = RANDOM.normal(size=(64, 64))
    source = write_float(fresh("float"), weights)
    with editing(source) as editor:
        editor.node("matmul").output[0] = "product"
        editor.graph.node.append(
            helper.make_node("Mul", ["product", editor.put("c", np.float32(0.22))], ["y"])
        )
    bundle = build(source, "--target", "onnx")
    assert bundle.operators == {"MatMulNBits": 1}
    assert error_of(matrix_of(bundle.folder), 0.22 * weights) < 0.09


@pytest.mark.parametrize("by_column", [False, True])
def test_symmetric_blocks_have_no_zero_points_and_beat_plain_rounding(fresh, build, by_column):
    weights = RANDOM.standard_t(8, (256, 70)) * 0.05
    source = write_float(fresh("float"), weights, by_column)
    bundle = build(source, "--target", "onnx", "--symmetric")
    assert len(bundle.model.graph.node[0].input) == 3
    blocks = weights.reshape(-1, 32, 70)
    scale = np.abs(blocks).max(1, keepdims=True) / 7
    plain = (np.round(blocks / scale) * scale).reshape(weights.shape)
    assert error_of(matrix_of(bundle.folder), weights) < 0.9 * error_of(plain, weights)
    validate(bundle, source)
    validate(build(source, "--symmetric", "--kernels", "v2"), source)


def test_symmetric_drops_the_zero_points_of_a_source_only_when_asked(export, build):
    source = export()
    assert any("--requantize" in each for each in build(source, "--symmetric").report["warnings"])
    bundle = build(source, "--symmetric", "--requantize", "--target", "onnx")
    matmuls = [node for node in bundle.nodes.values() if node.op_type == "MatMulNBits"]
    assert {len(node.input) for node in matmuls} == {3}
    validate(bundle, source)


def test_keep_float_spares_the_matrices_that_it_names(fresh, build):
    source = write_checkpoint(fresh("checkpoint"))
    flags = (
        "--keep-float",
        "lm_head",
        "--keep-float",
        r"layers\.0\..*down",
        "--keep-float",
        "none",
    )
    bundle = build(source, *flags)
    assert bundle.operators["MatMul"] == 2
    assert "--keep-float 'none' matches no float matrix" in bundle.report["warnings"]
    validate(bundle, source)
    assert (
        "parenthesis"
        in npuc("compile", source, "--dry-run", "--keep-float", "(", exit_code=2).stderr
    )


@pytest.mark.parametrize("block", [32, 64])
def test_experts_as_wide_as_one_block_are_read_with_their_zero_points(build, tmp_path, block):
    """The operator library unpacks the same 4-bit weights with none of ONNX Runtime's code."""
    source = write_mixture(tmp_path / "in", block)
    flags = ("--no-calibrate", "--block-size", block, *ALL_INT4)
    own = build(source, *flags, "--strategy", "npu", "--kernels", "v1", "--runtime", "reference")
    stock = build(source, *flags, "--target", "onnx")
    assert "QMoEBf" in own.operators and "QMoE" in stock.operators
    pairs = zip(last_logits(own.folder), last_logits(stock.folder), strict=True)
    assert np.median([relative_error(*pair) for pair in pairs]) < 0.05
