"""Quantized checkpoints, each against a float checkpoint of the values that it stands for."""

import json
from functools import partial

import numpy as np
import pytest
from helpers import UNQUANTIZED, last_logits, npuc, refused, relative_error, validate
from ml_dtypes import bfloat16, float4_e2m1fn, float8_e4m3fn, float8_e5m2
from tiny_files import seeded_tensors, write_checkpoint, write_safetensors

from scripts.llama_shapes import Llama

# Blocks of 128 are ragged both ways in its MLP.
LLAMA = Llama(intermediate=192)
UP = "model.layers.0.mlp.up_proj"


def seeded_scales(random, shape, tile, size):
    """A scale for each tile, and the same for each weight."""
    grid = [-(-length // step) for length, step in zip(shape, tile, strict=True)]
    scales = np.float32(random.uniform(size, 2 * size, grid))
    return scales, spread(scales, shape, tile)


def spread(grid, shape, tile):
    return np.float32(grid).repeat(tile[0], 0).repeat(tile[1], 1)[: shape[0], : shape[1]]


# Each of these gives a module's tensors, by suffix, and the values that they stand for.
def fp8(random, shape, tile=(999, 999), key="weight_scale", form=np.asarray, kind=float8_e4m3fn):
    codes = random.normal(0, 60, shape).astype(kind)
    scales, factors = seeded_scales(random, shape, tile, 1e-3)
    return {"weight": codes, key: form(scales)}, np.float32(codes) * factors


def mxfp8(random, shape):
    codes = random.normal(0, 60, shape).astype(float8_e4m3fn)
    exponents = np.uint8(random.integers(116, 119, (shape[0], shape[1] // 32)))
    factors = 2 ** (spread(exponents, shape, (1, 32)) - 127)
    return {"weight": codes, "weight_scale": exponents}, np.float32(codes) * factors


def nvfp4(random, shape, modelopt=False):
    codes = np.uint8(random.integers(0, 16, shape))
    scales = random.uniform(30, 90, (shape[0], shape[1] // 16)).astype(float8_e4m3fn)
    values = np.float32(codes.view(float4_e2m1fn)) * spread(scales, shape, (1, 16)) / 3000
    pairs = codes[:, ::2] | codes[:, 1::2] << 4
    if not modelopt:
        own = {"weight_packed": pairs, "weight_global_scale": np.float32([3000])}
        return own | {"weight_scale": scales, "input_global_scale": np.float32([9])}, values
    smoothing = np.float32(random.uniform(0.5, 2, shape[1]))
    own = {"weight": pairs, "weight_scale_2": np.float32(1 / 3000), "pre_quant_scale": smoothing}
    return own | {"weight_scale": scales, "input_scale": np.float32(9)}, values * smoothing


def signed_bytes(random, shape, bits, tile):
    codes = np.int8(random.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape))
    scales, factors = seeded_scales(random, shape, tile, 0.1 / 2**bits)
    zeros = np.int8(random.integers(-2, 3, scales.shape))
    values = (codes - spread(zeros, shape, tile)) * factors
    return {"weight": codes, "weight_scale": scales, "weight_zero_point": zeros}, values


def words(fields, bits):
    """Each row as a stream of bits, the low ones first."""
    stream = np.unpackbits(np.uint8(fields)[..., None], -1, bits, "little").reshape(len(fields), -1)
    return np.ascontiguousarray(np.packbits(stream, -1, "little")).view(np.int32)


def gptq_layout(random, shape, bits=4, group=128, lowered=1):
    codes = random.integers(0, 2**bits, shape)
    scales, factors = seeded_scales(random, shape, (1, group), 0.1 / 2**bits)
    zeros = random.integers(2 ** (bits - 1) - 1, 2 ** (bits - 1) + 2, scales.shape)
    own = {"qweight": words(codes, bits).T, "qzeros": words(zeros.T - lowered, bits)}
    return own | {"scales": scales.T}, np.float32(
        codes - spread(zeros, shape, (1, group))
    ) * factors


def awq_layout(random, shape):
    def across(fields):
        return words(fields.reshape(-1, 4, 2).swapaxes(1, 2).reshape(fields.shape), 4)

    codes = random.integers(0, 16, shape)
    scales, factors = seeded_scales(random, shape, (1, 64), 0.01)
    zeros = random.integers(6, 10, scales.shape)
    own = {"qweight": across(codes.T), "qzeros": across(zeros.T), "scales": scales.T}
    return own, np.float32(codes - spread(zeros, shape, (1, 64))) * factors


def mixed_bits(random, shape):
    bits, group = {(192, 128): (8, 32), (128, 192): (3, 64), (64, 128): (2, 32)}.get(
        shape, (4, 128)
    )
    return gptq_layout(random, shape, bits, group)


def packed_by_tensor(random, shape):
    codes = random.integers(0, 256, shape)
    own = {"weight_packed": words(codes, 8), "weight_scale": np.float32([1e-3])}
    return own | {"weight_shape": np.int32(shape)}, np.float32(codes - 128) * np.float32(1e-3)


def bitsandbytes(random, shape, kind="nf4", nested=False, storage=np.uint8):
    codes, levels = (
        np.uint8(random.integers(0, 16, shape)).ravel(),
        np.float32(random.uniform(-1, 1, 16)),
    )
    state = {"quant_type": kind, "blocksize": 128, "shape": shape}
    absmax = np.float32(random.uniform(0.1, 0.2, codes.size // 128))
    own = {"absmax": absmax, "quant_map": levels}
    if nested:
        state |= {"nested_blocksize": 100, "nested_offset": 0.15}
        own["absmax"] = np.uint8(random.integers(0, 256, absmax.size))
        own["nested_quant_map"] = np.linspace(-1, 1, 256, dtype=np.float32)
        outer, factors = seeded_scales(random, (1, absmax.size), (1, 100), 0.03)
        own["nested_absmax"] = outer[0]
        absmax = own["nested_quant_map"][own["absmax"]] * factors[0] + np.float32(0.15)
    own[f"quant_state.bitsandbytes__{kind}"] = np.frombuffer(json.dumps(state).encode(), np.uint8)
    pairs = (codes[::2] << 4 | codes[1::2]).view(storage)[:, None]
    tensors = {"weight": pairs} | {f"weight.{key}": each for key, each in own.items()}
    return tensors, (levels[codes] * absmax.repeat(128)).reshape(shape)


def llm_int8(random, shape):
    codes, sizes = (
        np.int8(random.integers(-127, 128, shape)),
        np.float32(random.uniform(0.1, 0.2, shape[0])),
    )
    return {"weight": codes, "SCB": sizes, "weight_format": np.uint8(0)}, codes * sizes[
        :, None
    ] / 127


def compressed(layout, **weights):
    groups = {"group_0": {"weights": weights, "input_activations": {"num_bits": 8}}}
    return dict(quant_method="compressed-tensors", format=layout, config_groups=groups)


def auto_round(layout, **more):
    return dict(quant_method="auto-round", packing_format=layout, bits=4, group_size=128, **more)


FP8, BNB = dict(quant_method="fp8"), dict(quant_method="bitsandbytes")
MIXED = {"up": dict(bits=8, group_size=32), "down": dict(bits=3, group_size=64), "k": dict(bits=2), "lm_head": dict(bits=16)}  # fmt: skip
# How each stores a matrix, its quantization_config, and the formats that are rounded again.
CASES = {
    "fp8 by tensor": (partial(fp8, key="weight_scale_inv", form=np.squeeze), FP8, {"FP8"}),
    "fp8 by row": (partial(fp8, tile=(1, 999), kind=float8_e5m2), dict(quant_method="fbgemm_fp8"), {"FP8"}),
    "fp8 by block": (partial(fp8, tile=(128, 128), key="weight_scale_inv"), FP8 | dict(weight_block_size=[128, 128]), {"FP8"}),
    "fp8 by oblong block": (partial(fp8, tile=(80, 48)), compressed("float-quantized", type="float", block_structure=[80, 48]), {"FP8"}),
    "modelopt by block": (partial(fp8, tile=(128, 128), form=lambda grid: grid[:, None, :, None]), dict(quant_algo="FP8_PB_WO"), {"FP8"}),
    "mxfp8": (mxfp8, compressed("mxfp8-quantized", type="float", group_size=32), {"FP8"}),
    "nvfp4": (nvfp4, compressed("nvfp4-pack-quantized", type="float", group_size=16), {"NVFP4"}),
    "modelopt nvfp4": (partial(nvfp4, modelopt=True), None, {"NVFP4"}),
    "int8 by group": (partial(signed_bytes, bits=8, tile=(1, 32)), compressed("int-quantized", num_bits=8), {"INT8"}),
    "int8 packed": (packed_by_tensor, compressed("pack-quantized", num_bits=8), {"INT8"}),
    "int4 in bytes": (partial(signed_bytes, bits=4, tile=(1, 64)), compressed("int-quantized", num_bits=4), set()),
    "nf4": (bitsandbytes, BNB, {"NF4"}),
    "fp4 twice, as bf16": (partial(bitsandbytes, kind="fp4", nested=True, storage=bfloat16), BNB, {"FP4"}),
    "llm.int8": (llm_int8, dict(load_in_8bit=True), {"INT8"}),
    "auto-round as gptq": (gptq_layout, auto_round("auto_round:auto_gptq"), set()),
    "auto-round": (partial(gptq_layout, lowered=0), auto_round("auto_round"), set()),
    "auto-round as awq": (awq_layout, auto_round("auto_round:auto_awq"), set()),
    "auto-round mixed": (mixed_bits, auto_round("auto_round:auto_gptq", extra_config=MIXED), {"INT8"}),
}  # fmt: skip


def write_pair(folder, store, quantization, changes=()):
    """The quantized checkpoint and its float twin. One matrix stays float, as tools often leave one."""
    random, floats = np.random.default_rng(1), seeded_tensors(LLAMA, "checkpoint")
    stored = dict(floats)
    for name in [each for each in floats if "_proj" in each and "1.self_attn.o" not in each]:
        own, floats[name] = store(random, floats[name].shape)
        stored[name] = ...
        stored |= {name.removesuffix("weight") + key: each for key, each in own.items()}
    config = LLAMA.config() | {"quantization_config": quantization}
    source = write_checkpoint(folder / "quantized", config, stored | dict(changes))
    return source, write_checkpoint(folder / "float", LLAMA.config(), floats)


def error_between(build, first, second, *flags):
    return relative_error(
        *(last_logits(build(each, *UNQUANTIZED, *flags).folder) for each in (first, second))
    )


@pytest.mark.parametrize("name", CASES)
def test_format(build, tmp_path, name):
    store, quantization, rounded = CASES[name]
    source, twin = write_pair(tmp_path, store, quantization)
    assert error_between(build, twin, source) < 1e-5
    bundle = build(source, "--no-calibrate")
    assert {each["from"] for each in bundle.report["quantization"]["tensors"]} == rounded | {"f32"}
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    validate(bundle, source)


def test_decoded_weights_are_calibrated_as_floats_are(build, tmp_path):
    source, twin = write_pair(tmp_path, *CASES["fp8 by block"][:2])
    calibrated, expected, plain = (
        (bundle.folder / "model.bin").read_bytes()
        for bundle in (build(source), build(twin), build(source, "--no-calibrate"))
    )
    assert calibrated == expected != plain


@pytest.mark.parametrize("name", ["nvfp4", "fp4 twice, as bf16", "fp8 by block"])
def test_inspect_counts_weights_and_no_scales(tmp_path, name):
    quantized, floats = (
        json.loads(npuc("inspect", each, "--json").stdout)["weights"]["parameters"]
        for each in write_pair(tmp_path, *CASES[name][:2])
    )
    assert quantized == floats


def test_an_adapter_is_merged_into_nf4(build, tmp_path):
    source, twin = write_pair(tmp_path, *CASES["nf4"][:2])
    (adapter := tmp_path / "adapter").mkdir()
    (adapter / "adapter_config.json").write_text('{"peft_type": "LORA", "r": 2, "lora_alpha": 4}')
    ones = partial(np.full, fill_value=0.1, dtype=np.float32)
    write_safetensors(
        adapter / "adapter_model.safetensors",
        {
            f"base_model.model.{UP}.lora_A.weight": ones((2, 128)),
            f"base_model.model.{UP}.lora_B.weight": ones((192, 2)),
        },
    )
    assert error_between(build, twin, source, "--adapter", adapter) < 1e-5


@pytest.mark.parametrize("is_stacked", [False, True])
def test_experts_in_fp8(build, tmp_path, is_stacked):
    random, floats = np.random.default_rng(1), seeded_tensors(Llama(), "checkpoint")
    floats = {name: ... if ".mlp." in name else each for name, each in floats.items()}
    stored = {}
    for layer in (f"model.layers.{index}" for index in range(2)):
        for norm in ("q_norm", "k_norm"):
            floats[f"{layer}.self_attn.{norm}.weight"] = np.ones(32, np.float32)
        floats[f"{layer}.mlp.gate.weight"] = np.float32(random.normal(0, 1, (3, 128)))
        shapes = {"gate_up": (192, 128)} if is_stacked else {"gate": (96, 128), "up": (96, 128)}
        for part, shape in (shapes | {"down": (128, 96)}).items():
            own, values = zip(*(fp8(random, shape, (128, 128)) for _ in range(3)), strict=True)
            if is_stacked:
                name = f"{layer}.mlp.experts.{part}_proj"
                floats[name], stored[name] = (
                    np.stack(values),
                    np.stack([each["weight"] for each in own]),
                )
                stored[f"{name}_scale_inv"] = np.stack([each["weight_scale"] for each in own])
                continue
            for expert in range(3):
                name = f"{layer}.mlp.experts.{expert}.{part}_proj"
                floats[f"{name}.weight"] = values[expert]
                stored |= {f"{name}.{key}": each for key, each in own[expert].items()}
    config = dict(
        model_type="qwen3_moe", num_experts=3, num_experts_per_tok=2, moe_intermediate_size=96
    )
    source = write_checkpoint(
        tmp_path / "fp8", config | {"quantization_config": FP8}, floats | stored
    )
    assert error_between(build, write_checkpoint(tmp_path / "float", config, floats), source) < 1e-5
    assert "FP8" in {each["from"] for each in build(source).report["quantization"]["tensors"]}


STATE = "weight.quant_state.bitsandbytes__nf4"
FAULTS = [
    ("fp8 by block", "weight_scale_inv", ..., "its scales"),
    ("fp8 by block", "weight_scale_inv", np.ones((5, 1), np.float32), "does not fit weights of [192,128]"),
    ("fp8 by block", "weight", np.full((192, 128), np.nan, float8_e4m3fn), "not finite"),
    ("nvfp4", "weight_global_scale", np.float32([0]), "no finite scale"),
    ("nvfp4", "weight_global_scale", np.float32([1, 2]), "does not fit"),
    ("nf4", "weight.absmax", np.ones(3, np.float32), "absmax' is [3]"),
    ("nf4", STATE, np.frombuffer(b'{"shape": [-4, 9], "blocksize": 64}', np.uint8), "shape is [-4,9]"),
    ("nf4", STATE, np.frombuffer(b"{", np.uint8), STATE),
    ("llm.int8", "weight_format", np.uint8(2), "tiled for a GPU"),
    ("auto-round", "qweight", np.zeros((32, 192), np.int32), "qweight' is [32,192]"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "key", "tensor", "message"), FAULTS, ids=[each[3] for each in FAULTS]
)
def test_a_faulty_tensor_is_named(tmp_path, name, key, tensor, message):
    source, _ = write_pair(tmp_path, *CASES[name][:2], {f"{UP}.{key}": tensor})
    assert message in refused(source, tmp_path / "out")


def test_modelopts_own_file_is_read(tmp_path):
    source = write_checkpoint(tmp_path / "checkpoint")
    (source / "hf_quant_config.json").write_text('{"quantization": {"quant_algo": "W4A16_AWQ"}}')
    assert 'hf_quant_config.json: quantization.quant_algo is "W4A16_AWQ"' in refused(
        source, tmp_path / "out"
    )
