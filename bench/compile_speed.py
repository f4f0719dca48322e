"""Compiling against copying the bundle that it writes."""

from pathlib import Path

from bench.measure import NPUC, Contender, race, verdict


def run(export: Path, scratch: Path, rounds: int) -> bool:
    bundle, copy = scratch / "bundle", scratch / "copy"
    npuc = Contender("npuc compile", [NPUC, "compile", export, "-o", bundle], bundle)
    # A file system that shares blocks would make the copy no copy.
    cp = Contender("cp -r", ["cp", "-r", "--reflink=never", bundle, copy], copy)
    race([npuc, cp], rounds)

    size = sum(file.stat().st_size for file in bundle.iterdir()) / 2**20
    ratio = npuc.median / cp.median
    fast = verdict(f"{ratio:.2f}x the time of copying its {size:.0f} MiB (at most 2)", ratio <= 2)
    small = verdict(f"{npuc.peak_mib:.0f} MiB of memory (under 512)", npuc.peak_mib < 512)
    return fast and small
