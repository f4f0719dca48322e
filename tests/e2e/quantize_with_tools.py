"""Quantizes a checkpoint with each tool's own package, into a folder for each case.

Each also gets logits.npy: those of the model with the weights that the tool says it stored.
The tools are installed apart, so this runs in a process of its own.

    quantize_with_tools.py CHECKPOINT FOLDER
"""

import importlib.util
import json
import sys
import types
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import save_file

TOKENS = torch.tensor(np.random.default_rng(0).integers(0, 320, (1, 10)))


def projections(model):
    return [(name, module) for name, module in model.named_modules() if name.endswith("_proj")]


def ranges(weight, group_of, is_symmetric=False, bits=4):
    """Scales that fp16 holds, and zero points, each [outputs, groups]."""
    groups = torch.stack([weight[:, group_of == each] for each in group_of.unique()], dim=1)
    low, high = (
        (-groups.abs().amax(2), groups.abs().amax(2))
        if is_symmetric
        else (groups.amin(2), groups.amax(2))
    )
    scales = ((high - low) / (2**bits - 3)).half().float()
    return scales, torch.full_like(scales, 2 ** (bits - 1)) if is_symmetric else (
        1 - low / scales
    ).round()


def save_packed(model, folder, pack, config):
    tensors = dict(model.state_dict())
    for name, module in projections(model):
        packed, weight = pack(module)
        del tensors[f"{name}.weight"]
        tensors |= {f"{name}.{key}": value.clone().contiguous() for key, value in packed.items()}
        module.weight.data = weight.float().T.contiguous()
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(
        json.dumps(model.config.to_dict() | {"quantization_config": config})
    )


def awq(model, folder, group):
    # The package's own start-up does not work with this PyTorch, and its packer does not need it.
    if "awq" not in sys.modules:
        package = types.ModuleType("awq")
        package.__path__ = importlib.util.find_spec("awq").submodule_search_locations
        sys.modules["awq"] = package
    from awq.modules.linear.gemm import WQLinear_GEMM
    from awq.utils.packing_utils import dequantize_gemm

    def pack(linear):
        scales, zeros = ranges(linear.weight, torch.arange(linear.in_features) // group)
        packed = WQLinear_GEMM.from_linear(
            linear, 4, group, scales=scales.T.contiguous(), zeros=zeros.T.contiguous()
        )
        weight = dequantize_gemm(packed.qweight, packed.qzeros, packed.scales.float(), 4, group)
        return {key: getattr(packed, key) for key in ("qweight", "qzeros", "scales")}, weight

    save_packed(
        model,
        folder,
        pack,
        dict(quant_method="awq", bits=4, group_size=group, version="gemm", zero_point=True),
    )


def gptq(model, folder, group, bits=4, sym=False, desc_act=False, version="gptq"):
    from gptqmodel import QuantizeConfig
    from gptqmodel.nn_modules.qlinear.torch import TorchLinear
    from gptqmodel.utils.model import convert_gptq_v2_to_v1_format_module

    def pack(linear):
        k, n = linear.in_features, linear.out_features
        group_of = (
            (torch.randperm(k) if desc_act else torch.arange(k)) // (group if group > 0 else k)
        ).int()
        packed = TorchLinear(bits, group, sym, desc_act, k, n)
        packed.pack_original(linear, *ranges(linear.weight, group_of, sym, bits), group_of)
        packed.post_init()
        stored = packed.scales
        packed.scales = stored.float()
        weight = packed.dequantize_weight()
        packed.scales = stored
        if version == "gptq":
            convert_gptq_v2_to_v1_format_module(packed, QuantizeConfig(bits=bits, group_size=group))
        return {
            key: getattr(packed, key) for key in ("qweight", "qzeros", "scales", "g_idx")
        }, weight

    save_packed(
        model,
        folder,
        pack,
        dict(
            quant_method="gptq",
            bits=bits,
            group_size=group,
            sym=sym,
            desc_act=desc_act,
            checkpoint_format=version,
        ),
    )


def compressed(model, folder, layout="pack-quantized", **weights):
    from compressed_tensors import ModelCompressor
    from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config
    from compressed_tensors.quantization.utils import calculate_qparams

    groups = {
        "group_0": {"targets": ["Linear"], "weights": {"num_bits": 4, "type": "int", **weights}}
    }
    apply_quantization_config(
        model,
        QuantizationConfig(config_groups=groups, ignore=["lm_head"], quantization_status="frozen"),
    )
    for _, module in projections(model):
        parts = module.weight.reshape(*module.weight_scale.shape, -1)
        module.weight_scale.data, zeros = calculate_qparams(
            parts.amin(2), parts.amax(2), module.quantization_scheme.weights
        )
        if hasattr(module, "weight_zero_point"):
            module.weight_zero_point.data = zeros
    compressor = ModelCompressor.from_pretrained_model(model, quantization_format=layout)
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(str(folder))
    compressor.decompress_model(model)


def quark(model, folder, scheme, **options):
    from quark.torch import LLMTemplate, ModelQuantizer, export_safetensors

    quantizer = ModelQuantizer(LLMTemplate.get(model.config.model_type).get_config(scheme))
    model = quantizer.freeze(quantizer.quantize_model(model))
    logits = model(TOKENS).logits
    export_safetensors(model, folder, **options)
    return logits


CASES = {
    "awq-32": (awq, dict(group=32)),
    "awq-128": (awq, dict(group=128)),
    "gptq": (gptq, dict(group=64)),
    "gptq-v2-symmetric": (gptq, dict(group=128, sym=True, version="gptq_v2")),
    "gptq-by-channel": (gptq, dict(group=-1)),
    "gptq-activation-order": (gptq, dict(group=32, desc_act=True)),
    "gptq-3-bit": (gptq, dict(group=64, bits=3)),
    "gptq-8-bit": (gptq, dict(group=32, bits=8, desc_act=True)),
    "compressed-symmetric": (compressed, dict(strategy="group", group_size=128, symmetric=True)),
    "compressed": (compressed, dict(strategy="group", group_size=32, symmetric=False)),
    "compressed-by-channel": (compressed, dict(strategy="channel", symmetric=True)),
    "compressed-8-bit": (
        compressed,
        dict(num_bits=8, strategy="group", group_size=32, symmetric=False),
    ),
    "compressed-int8": (compressed, dict(layout="int-quantized", num_bits=8, strategy="channel")),
    "compressed-fp8": (
        compressed,
        dict(layout="float-quantized", num_bits=8, type="float", strategy="channel"),
    ),
    "quark": (quark, dict(scheme="uint4_wo_128")),
    "quark-signed": (quark, dict(scheme="int4_wo_32")),
    "quark-in-order": (quark, dict(scheme="uint4_wo_64", pack_method="order")),
}


@torch.no_grad()
def main(checkpoint, root):
    for name, (tool, options) in CASES.items():
        model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint)
        logits = tool(model, root / name, **options)
        np.save(
            root / name / "logits.npy",
            (model(TOKENS).logits if logits is None else logits)[0, 6:].numpy(),
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
