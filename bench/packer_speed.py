"""The packer on one thread, against memcpy of the same weights, scales and zero points."""

import subprocess

from bench.measure import ROOT, Setup, verdict


def run(_: Setup) -> bool:
    held = True
    for line in subprocess.check_output(ROOT / "build/bin/npuc_packer_speed").splitlines():
        block, packing, copying = map(float, line.split())
        speeds = f"{packing:.1f} and {copying:.1f} GB/s"
        ratio = packing / copying
        held &= verdict(
            f"block {block:.0f}: {ratio:.2f}x memcpy, {speeds} (at least 0.3)", ratio >= 0.3
        )
    return held
