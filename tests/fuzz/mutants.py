"""Mutates the structure of valid graphs. Each mutant must be refused, or compile to a right bundle."""

import argparse
import collections
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
from helpers import ROOT
from onnx import numpy_helper

from scripts.plain_decoder import PlainDecoder
from scripts.seeded_decoder import Decoder

SIZES = dict(
    layers=1, hidden=64, intermediate=32, heads=2, kv_heads=1, head_size=16, vocab=32, context=8
)
FORMS = [
    {},
    dict(attention="packed", qkv_bias=True, tied=True, dtype="float32"),
    dict(attention="split", gemma=True, head_norms=True),
    dict(attention="split", window=2, output_bias=True, mlp_bias=True, zero_points=False),
    dict(qkv_bias=True, head_norms=True, dtype="float32"),
]
BATCH = 200
# Long stacks and their symbols would take most of the time. To see them, run one mutant by hand.
QUICK = {"ASAN_OPTIONS": "malloc_context_size=2:symbolize=0:detect_leaks=0"}


def exact_in_fp16(model):
    """A mutant may cancel two near-equal terms, which magnifies any rounding of its weights."""
    for tensor in model.graph.initializer:
        if tensor.data_type == tensor.FLOAT and tensor.dims:
            rounded = numpy_helper.to_array(tensor).astype("float16").astype("float32")
            tensor.CopyFrom(numpy_helper.from_array(rounded, tensor.name))
    return model


def write_seeds(folder):
    exports = [Decoder(**SIZES, **form).write(folder / f"{n}") for n, form in enumerate(FORMS)]
    exports += [PlainDecoder(**SIZES).write(folder / "plain"), ROOT / "tests/e2e/formats/experts"]
    for number, export in enumerate(exports):
        onnx.save(exact_in_fp16(onnx.load(export / "model.onnx")), folder / f"seed{number}.onnx")
    return sorted(folder.glob("seed*.onnx"))


def try_batch(program, seeds, first, end):
    """Yields each mutant's outcome and story. A crash of ONNX Runtime on the mutant is no finding."""
    while first < end:
        with tempfile.TemporaryDirectory() as folder:
            command = [program, folder, str(first), str(end), *seeds]
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=600, env=QUICK | os.environ
            )
        stories = collections.defaultdict(list)
        for line in done.stdout.splitlines():
            number, stage, detail = line.split(" ", 2)
            stories[int(number)].append((stage, detail))
        assert stories, done.stderr
        for number, story in stories.items():
            outcome = story[-1][0]
            if outcome == "judging":
                outcome = "meaningless"
            elif outcome in ("compiling", "validating"):
                outcome, story = "wrong", [*story, ("crash", done.stderr[:1500])]
            yield outcome, f"{number}: " + " | ".join(f"{a} {b}".strip() for a, b in story)
        if done.returncode != 0 and story[-1][0] not in ("judging", "crash"):
            yield "wrong", f"{first} to {end}: at exit: {done.stderr[:1500]}"
        first = max(stories) + 1


def run(program, first, count, jobs):
    """The number of mutants with each outcome, and the stories of the findings."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        seeds = write_seeds(Path(folder))
        batches = pool.map(
            lambda start: list(try_batch(program, seeds, start, min(start + BATCH, first + count))),
            range(first, first + count, BATCH),
        )
        results = [each for batch in batches for each in batch]
    counts = collections.Counter(outcome for outcome, _ in results)
    return counts, [story for outcome, story in results if outcome == "wrong"]


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz graphs", description=__doc__)
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--first", type=int, default=0, help="the first mutant's number and seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--program", type=Path, default=ROOT / "build/address/bin/npuc_mutate")
    arguments = parser.parse_args()
    counts, findings = run(arguments.program, arguments.first, arguments.count, arguments.jobs)
    print(*findings, ", ".join(f"{n} {outcome}" for outcome, n in counts.most_common()), sep="\n")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
