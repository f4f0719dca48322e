"""A few layers of full-size hybrid models on qnn and openvino, against a dense model's."""

from typing import Any

from bench.inputs import checkpoint_of
from bench.measure import Setup, compiling, copying, race, remove, verdict

LINEAR, SLIDING, FULL = "linear_attention", "sliding_attention", "full_attention"
MODELS: dict[str, dict[str, Any]] = {
    "Qwen3-8B": {
        "model_type": "qwen3",
        "intermediate_size": 12288,
        "num_key_value_heads": 8,
        "layer_types": [FULL] * 4,
    },
    "Qwen3.5-9B": {"model_type": "qwen3_5_text", "layer_types": [LINEAR] * 3 + [FULL]},
    "Gemma-4-E4B": {
        "model_type": "gemma4_text",
        "hidden_size": 2560,
        "intermediate_size": 10240,
        "num_key_value_heads": 2,
        "num_kv_shared_layers": 2,
        "layer_types": [SLIDING, FULL] * 3,
    },
    "Qwen3.6-35B-A3B": {"model_type": "qwen3_5_moe_text", "layer_types": [LINEAR, FULL]},
}
TARGETS = ("qnn", "openvino")


def run(setup: Setup) -> bool:
    held = True
    for name, settings in MODELS.items():
        depth = {"num_hidden_layers": len(settings["layer_types"])}
        source = checkpoint_of(settings | depth, setup.scratch / name)
        builds = [
            compiling(
                f"{name}, {target}",
                source,
                setup.scratch / "bundle",
                "--target",
                target,
                "--no-calibrate",
            )
            for target in TARGETS
        ]
        copy = copying("cp -r of the checkpoint", source, setup.scratch / "copy")
        race([*builds, copy], setup.rounds)
        remove(source)
        for build in builds:
            ratio = build.median / copy.median
            held &= verdict(
                f"{build.name}: {ratio:.2f}x the time of cp (at most 1.25), "
                f"{build.peak_mib:.0f} MiB (at most 256)",
                ratio <= 1.25 and build.peak_mib <= 256,
            )
    return held
