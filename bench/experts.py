"""Peak memory on two layers of full-size mixtures of experts."""

import json
import struct
from pathlib import Path
from typing import Any

from bench.measure import NPUC, Contender, Setup, compiling, race, remove, verdict

# What differs from transformers' defaults. gpt-oss's are those of the 120B model.
MODELS: dict[str, dict[str, Any]] = {
    "Qwen3-30B-A3B": {"model_type": "qwen3_moe", "head_dim": 128},
    "gpt-oss-20b": {"model_type": "gpt_oss", "num_local_experts": 32},
}


def sparse_checkpoint(settings: dict[str, Any], folder: Path) -> Path:
    import torch
    import transformers

    config = transformers.AutoConfig.for_model(**settings, num_hidden_layers=2)
    config.save_pretrained(folder)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config)
    header, size = {}, 0
    for name, tensor in model.state_dict().items():
        start, size = size, size + 2 * tensor.numel()
        header[name] = {"dtype": "BF16", "shape": [*tensor.shape], "data_offsets": [start, size]}
    text = json.dumps(header).encode()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(8 + len(text) + size)
    return folder


def run(setup: Setup) -> bool:
    held = True
    for name, settings in MODELS.items():
        source, bundle = sparse_checkpoint(settings, setup.scratch / name), setup.scratch / "bundle"
        flags = ("--strategy", "npu", "--attributes", "pack_bias=true", "--no-calibrate")
        build = compiling(name, source, bundle, *flags)
        check = Contender("validating it", [NPUC, "validate", bundle, "--against", source], bundle)
        race([build, check], 1)
        remove(source)
        held &= verdict(f"{build.peak_mib:.0f} MiB (at most 256)", build.peak_mib <= 256)
    return held
