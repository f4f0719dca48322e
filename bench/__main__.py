"""Measure npuc against its peers, side by side, on full-size inputs."""

import argparse
import functools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import (
    calibration,
    checkpoint_speed,
    commands,
    compile_speed,
    defaults,
    encoders,
    experts,
    hybrids,
    intel,
    library_speed,
    memory,
    packer_speed,
    palette_speed,
    qualcomm,
    quantizer_loss,
    scaling,
    validation_speed,
)
from bench.measure import ROOT, Setup, machine

BENCHMARKS: dict[str, Callable[[Setup], bool]] = {
    "compile": compile_speed.run_8b,
    "kernels": compile_speed.run_generations,
    "1b": compile_speed.run_1b,
    "checkpoint": checkpoint_speed.run_copy,
    "builder": checkpoint_speed.run_builder,
    "packer": packer_speed.run,
    "memory": memory.run,
    "experts": experts.run,
    "hybrids": hybrids.run,
    "encoders": encoders.run,
    "commands": commands.run_small,
    "commands-1b": commands.run_large,
    "growth": commands.run_growth,
    "interfaces": commands.run_interfaces,
    "scaling": scaling.run,
    "validate": validation_speed.run_1b,
    "validate-8b": validation_speed.run_8b,
    "library": library_speed.run,
    "defaults": defaults.run_targets,
    "default-peers": defaults.run_peers,
    "default-speed": defaults.run_speed,
    "quantizer": quantizer_loss.run,
    "calibration": calibration.run_peers,
    "calibration-speed": calibration.run_speed,
    "calibration-memory": calibration.run_memory,
    "palettes": palette_speed.run,
    "qnn": qualcomm.run_8b,
    "qnn-answer": qualcomm.run_answer,
    "qnn-integer-answer": functools.partial(qualcomm.run_answer, activations="uint16"),
    "qnn-estimates": qualcomm.run_estimates,
    "openvino": intel.run_1b,
    "openvino-loss": intel.run_loss,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "--only", choices=BENCHMARKS, nargs="+", default=BENCHMARKS, help="run just these"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scratch", type=Path, default=ROOT / "build", help="needs 30 GB free")
    parser.add_argument("--chart", type=Path, help="draw the 8B results into this SVG file")
    parser.add_argument("--disk", type=float, default="inf", help="GB for the 70B bundle")
    arguments = parser.parse_args()
    print(machine())

    held = True
    for name in arguments.only:
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory(dir=arguments.scratch, prefix="bench-") as scratch:
            setup = Setup(
                Path(scratch),
                arguments.rounds,
                arguments.chart,
                arguments.disk * 1e9,
            )
            held &= BENCHMARKS[name](setup)
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
