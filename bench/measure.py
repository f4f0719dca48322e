"""Runs commands side by side, and measures their time and memory."""

import os
import shutil
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NPUC = ROOT / "build/bin/npuc"
# A child starts with its parent's peak memory, so a small parent has to stand between.
MEASURE = ROOT / "build/bin/npuc_measure"


@dataclass
class Contender:
    name: str
    command: Sequence[str | Path]
    # What the command writes, which is removed before each run.
    output: Path
    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)
    peak_mib: float = 0

    def run(self) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        # Nobody should pay for writing back what the one before has left.
        os.sync()
        result = subprocess.run([MEASURE, *self.command], check=True, stdout=subprocess.PIPE)
        wall, cpu, peak_kib = map(float, result.stdout.splitlines()[-1].split())
        self.wall.append(wall)
        self.cpu.append(cpu)
        self.peak_mib = max(self.peak_mib, peak_kib / 1024)

    @property
    def median(self) -> float:
        return statistics.median(self.wall)


def race(contenders: Sequence[Contender], rounds: int) -> None:
    """Runs the contenders in turn, after one round that warms the page cache."""
    for round_number in range(rounds + 1):
        for contender in contenders:
            contender.run()
            if round_number == 0:
                contender.wall.clear()
                contender.cpu.clear()

    print(f"{'':<16}{'wall s':>8}{'range':>16}{'CPU s':>8}{'peak MiB':>10}")
    for each in contenders:
        spread = f"{min(each.wall):.2f} to {max(each.wall):.2f}"
        cpu = statistics.median(each.cpu)
        print(f"{each.name:<16}{each.median:>8.2f}{spread:>16}{cpu:>8.2f}{each.peak_mib:>10.0f}")


def verdict(text: str, holds: bool) -> bool:
    print(f"{'ok    ' if holds else 'MISSED'}  {text}")
    return holds
