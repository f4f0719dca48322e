"""Peak memory on two layers of full-size mixtures of experts."""

from typing import Any

from bench.inputs import checkpoint_of
from bench.measure import NPUC, Contender, Setup, compiling, race, remove, verdict

# What differs from transformers' defaults. gpt-oss's are those of the 120B model.
MODELS: dict[str, dict[str, Any]] = {
    "Qwen3-30B-A3B": {"model_type": "qwen3_moe", "head_dim": 128, "num_hidden_layers": 2},
    "gpt-oss-20b": {"model_type": "gpt_oss", "num_local_experts": 32, "num_hidden_layers": 2},
}


def run(setup: Setup) -> bool:
    held = True
    for name, settings in MODELS.items():
        source, bundle = (
            checkpoint_of(settings, setup.scratch / name, sparse=True),
            setup.scratch / "bundle",
        )
        flags = ("--strategy", "npu", "--attributes", "pack_bias=true", "--no-calibrate")
        build = compiling(name, source, bundle, *flags)
        check = Contender("validating it", [NPUC, "validate", bundle, "--against", source], bundle)
        race([build, check], 1)
        remove(source)
        held &= verdict(f"{build.peak_mib:.0f} MiB (at most 256)", build.peak_mib <= 256)
    return held
