"""Runs commands side by side, and measures their time and memory."""

import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILDER = [
    "env",
    f"PYTHONPATH={ROOT / '.dev/builder'}",
    sys.executable,
    "-m",
    "onnxruntime_genai.models.builder",
]
NPUC = ROOT / "build/bin/npuc"
# A child starts with its parent's peak memory, so a small parent has to stand between.
MEASURE = ROOT / "build/bin/npuc_measure"
# Every matrix in 4 bits and no other weight changed, so that only the quantizers differ.
ALL_INT4 = ("--head", "int4", "--embedding", "float")


@dataclass
class Setup:
    # Empty, and removed afterwards.
    scratch: Path
    rounds: int
    chart: Path | None = None
    # The most that the largest bundle may take.
    disk_bytes: float = float("inf")


def machine() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{name[1] if name else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def warm(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass


@dataclass
class Contender:
    name: str
    command: Sequence[str | Path]
    # What the command reads, which is in the page cache for each run.
    source: Path | None = None
    # What it writes, which is removed after the run unless the next contender reads it.
    output: Path | None = None
    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)
    peak_mib: float = 0
    written_mib: float = 0

    def run(self) -> None:
        # Nobody should pay for writing back what the one before has left.
        os.sync()
        if self.source:
            warm(self.source)
        result = subprocess.run(
            [MEASURE, *self.command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            raise RuntimeError(
                f"{self.name} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}"
            )
        wall, cpu, peak_kib, written_kib = map(float, result.stdout.splitlines()[-1].split())
        self.wall.append(wall)
        self.cpu.append(cpu)
        self.peak_mib = max(self.peak_mib, peak_kib / 1024)
        self.written_mib = max(self.written_mib, written_kib / 1024)

    @property
    def median(self) -> float:
        return statistics.median(self.wall)

    def __str__(self) -> str:
        spread = f"{min(self.wall):.2f} to {max(self.wall):.2f}"
        cpu = statistics.median(self.cpu)
        return f"{self.name:<46}{self.median:>8.3f}{spread:>18}{cpu:>8.2f}{self.peak_mib:>10.0f}"


def compiling(name: str, source: Path, output: Path, *flags: str | Path) -> Contender:
    return Contender(name, [NPUC, "compile", source, "-o", output, *flags], source, output)


def copying(name: str, source: Path, copy: Path) -> Contender:
    # A file system that shares blocks would make the copy no copy.
    return Contender(name, ["cp", "-r", "--reflink=never", source, copy], source, copy)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def race(contenders: Sequence[Contender], rounds: int) -> None:
    """Runs the contenders in turn."""
    for _ in range(rounds):
        written: list[Path] = []
        for contender in contenders:
            for output in written:
                if output != contender.source:
                    remove(output)
            contender.run()
            written += [contender.output] if contender.output else []
        for output in written:
            remove(output)
    print(f"{'':<46}{'wall s':>8}{'range':>18}{'CPU s':>8}{'peak MiB':>10}")
    print(*contenders, sep="\n", flush=True)


def verdict(text: str, holds: bool) -> bool:
    print(f"{'ok    ' if holds else 'MISSED'}  {text}", flush=True)
    return holds
