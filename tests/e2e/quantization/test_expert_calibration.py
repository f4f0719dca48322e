"""--calibrate on a mixture of experts, judged by stock ONNX Runtime."""

import numpy as np
import onnx
import pytest
from helpers import UNQUANTIZED, contents, editing, reseal, validate
from onnx import numpy_helper
from outliers import logits, warns
from test_calibration import NEAREST, STOCK, THOROUGH
from tiny_files import seeded_array, write_checkpoint

CONFIG = dict(
    model_type="qwen3_moe", architectures=["Qwen3MoeForCausalLM"], head_dim=32, num_experts=5, num_experts_per_tok=2,
    moe_intermediate_size=96, norm_topk_prob=True,
)  # fmt: skip
ALL_BUT_EXPERTS = ("--keep-float", r"attn|lm_head|mlp\.gate\.")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A few channels are far larger than the rest. Expert 0 of layer 1 loses each tie to two others."""
    random, tensors = np.random.default_rng(0), {}
    for layer in ("model.layers.0", "model.layers.1"):
        shapes = {"mlp.gate": (5, 128), "post_attention_layernorm": (128,)}
        shapes |= {"self_attn.q_norm": (32,), "self_attn.k_norm": (32,)}
        for name, shape in dict(gate=(96, 128), up=(96, 128), down=(128, 96)).items():
            tensors[f"{layer}.mlp.{name}_proj.weight"] = ...
            shapes |= {f"mlp.experts.{expert}.{name}_proj": shape for expert in range(5)}
        for name, shape in shapes.items():
            array = tensors[f"{layer}.{name}.weight"] = seeded_array(random, shape)
            if name.endswith(("layernorm", "up_proj")):
                array[5::16] *= 5
                array *= 0.5
    router = tensors["model.layers.1.mlp.gate.weight"]
    router[:2] = router[2]
    return write_checkpoint(tmp_path_factory.mktemp("experts") / "checkpoint", CONFIG, tensors)


def median_loss(exact, bundle):
    """A near tie may send a token to another expert."""
    tokens = np.random.default_rng(1).integers(0, 320, (16, 64))
    expected, actual = (logits(each.folder, tokens) for each in (exact, bundle))
    return np.median(np.linalg.norm(expected - actual, axis=-1))


@pytest.mark.parametrize("flags", [(), ("--block-size", 128), ("--symmetric",)], ids=str)
def test_the_experts_alone_lose_less(source, build, flags):
    exact, flags = (
        build(source, *UNQUANTIZED),
        (*STOCK, *ALL_BUT_EXPERTS, "--embedding", "float", *flags),
    )
    nearest, calibrated = build(source, *flags, *NEAREST), build(source, *flags, *THOROUGH)
    assert calibrated.operators == nearest.operators and "MatMulNBits" not in nearest.operators
    assert median_loss(exact, calibrated) < 0.75 * median_loss(exact, nearest)
    validate(calibrated, source)


@pytest.mark.parametrize("kernels", ["v1", "v2"])
def test_the_experts_stay_on_the_npu(source, build, kernels):
    bundle = build(source, *THOROUGH, "--kernels", kernels, "--strategy", "npu")
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    validate(bundle, source)


def test_rare_and_idle_experts_get_sound_weights_and_warnings(source, build):
    bundle = build(source, *STOCK, *ALL_BUT_EXPERTS, "--calibration-tokens", 64)
    assert warns(bundle, "in 9 experts, such as number 0 of '/model/layers.0/moe/MoE', calibration saw fewer tokens")  # fmt: skip
    assert warns(bundle, "in 1 expert, such as number 0 of '/model/layers.1/moe/MoE', calibration saw no activations")  # fmt: skip
    assert all(each["relative_error"] < 0.2 for each in bundle.report["quantization"]["tensors"])


def test_threads_do_not_change_a_byte(source, build):
    bundles = [build(source, "--calibration-tokens", 4096, "--threads", n) for n in (1, 7)]
    assert contents(bundles[0].folder) == contents(bundles[1].folder)


def test_validation_finds_one_flipped_bit(source, build):
    bundle = build(source, *STOCK, *THOROUGH)
    [name] = [each.input[5] for each in bundle.nodes.values() if each.op_type == "QMoE"][1:]
    [stored] = [
        each for each in onnx.load(bundle.model_file).graph.initializer if each.name == name
    ]
    quants = numpy_helper.to_array(stored).copy()
    quants[3, 7, 9] ^= 1
    with editing(bundle.folder) as editor:
        editor.put(name, quants)
    reseal(bundle.folder, bundle.manifest)
    message = validate(bundle, source, exit_code=1)["first_failure"]["message"]
    assert "layers.1" in message and "not those that the calibration chose" in message


def test_experts_that_came_in_4_bits_run_as_they_are(source, build):
    export = build(source, *STOCK, "--keep-float", "attn").model_file
    bundles = [build(export, *STOCK, *THOROUGH, "--threads", threads) for threads in (1, 7)]
    assert len(bundles[0].report["quantization"]["tensors"]) == 8
    assert not warns(bundles[0], "calibration saw")
    assert contents(bundles[0].folder) == contents(bundles[1].folder)
    validate(bundles[0], export)
