"""Measure npuc against its peers, side by side, on a Llama-3.2-1B-sized export."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench import compile_speed, library_speed, quantizer_loss
from bench.measure import ROOT
from scripts.seeded_decoder import LLAMA_3_2_1B

BENCHMARKS = {"compile": compile_speed.run, "library": library_speed.run}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "--only", choices=[*BENCHMARKS, "quantizer"], help="run just this benchmark"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scratch", type=Path, default=ROOT / "build", help="needs 6 GB free")
    arguments = parser.parse_args()

    held = True
    with tempfile.TemporaryDirectory(dir=arguments.scratch, prefix="bench-") as scratch:
        export = LLAMA_3_2_1B.write(Path(scratch) / "export")
        for name, run in BENCHMARKS.items():
            if arguments.only in (None, name):
                print(f"\n== {name}")
                held &= run(export, Path(scratch), arguments.rounds)
        if arguments.only in (None, "quantizer"):
            print("\n== quantizer")
            held &= quantizer_loss.run(Path(scratch))
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
