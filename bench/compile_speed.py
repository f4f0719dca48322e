"""Compiling int4 exports, against copying the bundle and against other tools."""

import sys
import zipfile
from pathlib import Path

from bench import chart, peers
from bench.inputs import LLAMA_1B, LLAMA_8B, int4_export
from bench.measure import ROOT, Contender, Setup, compiling, copying, race, verdict

# AMD's listing of bins is no part of npuc. Without it, the catalog is made up, and as long.
CATALOG = ROOT.parent / "shared/data/txn/stx-catalog.tsv"


def peer(name: str, export: Path, scratch: Path) -> Contender:
    output = scratch / "peer"
    return Contender(name, [sys.executable, peers.__file__, name, export, output], export, output)


def with_copy(
    strategy: str, export: Path, scratch: Path, kernels: str = "v2"
) -> tuple[Contender, Contender]:
    bundle = scratch / "bundle"
    npuc = compiling(
        f"npuc, {kernels} {strategy}", export, bundle, "--strategy", strategy, "--kernels", kernels
    )
    return npuc, copying(f"cp -r of the {strategy} bundle", bundle, scratch / "copy")


def catalog(scratch: Path) -> Path:
    if CATALOG.exists():
        return CATALOG
    sizes = [*range(1024, 16384, 1024), 128256]
    stem = "mladfmatmulbias/mladf_2x4x4_v1_a16fw3acc16f"
    rows = [f"{stem}_{m}_{k}_{n}_128.bin" for k in sizes for n in sizes for m in (1, *sizes)]
    (scratch / "catalog.tsv").write_text("\n".join(rows))
    return scratch / "catalog.tsv"


def full_size_archive(path: Path) -> Path:
    """40,000 members and 400 MB, most of them foreign."""
    sizes = [*range(1024, 16384, 1024), 128256]
    stem = "mladfmatmulbias/mladf_2x4x4_v2_abfp16wbfp16acc16f"
    names = [f"{stem}_{m}_{k}_{n}_128.bin" for k in sizes for n in sizes for m in (1, *sizes[:10])]
    names += [
        f"other{i % 50}/kernel_{i}.{'bin' if i % 3 else 'json'}" for i in range(len(names), 40_000)
    ]
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, bytes(10_000))
    return path


def run_8b(setup: Setup) -> bool:
    scratch = setup.scratch
    export = int4_export(LLAMA_8B, scratch / "export")
    hybrid, npu = with_copy("hybrid", export, scratch), with_copy("npu", export, scratch)
    others = [peer(name, export, scratch) for name in peers.PEERS if name != "onnxslim"]
    planning = ("--dry-run", "--txn-library", catalog(scratch))
    dry = compiling("npuc --dry-run, with the catalog", export, scratch / "none", *planning)
    race([*hybrid, *npu, *others, dry], setup.rounds)
    if setup.chart:
        chart.draw([*npu, *others], setup.chart)

    held = []
    for ours, copy in (hybrid, npu):
        ratio = ours.median / copy.median
        held.append(
            verdict(f"{ours.name}: {ratio:.2f}x the time of cp (at most 1.25)", ratio <= 1.25)
        )
    for other in others[1:]:
        ratio = other.median / npu[0].median
        text = f"{ratio:.1f}x as fast as {other.name}"
        # That peer is nearly as fast as cp, so a target would ask npuc to beat cp.
        if other.name == peers.NO_PREPACKING:
            print(f"        {text}")
        else:
            held.append(verdict(f"{text} (at least 3)", ratio >= 3))
    share = dry.median / hybrid[0].median
    held.append(verdict(f"a dry run takes {share:.1%} of the compile (at most 3%)", share <= 0.03))
    return all(held)


def run_generations(setup: Setup) -> bool:
    """Also plans against an archive of the size of AMD's."""
    scratch = setup.scratch
    export = int4_export(LLAMA_8B, scratch / "export")
    pairs = [with_copy(strategy, export, scratch) for strategy in ("basic", "npu")]
    pairs.append(with_copy("npu", export, scratch, "v1"))
    planning = ("--dry-run", "--txn-library", full_size_archive(scratch / "dyn_bins.zip"))
    dry = compiling("npuc --dry-run, with dyn_bins.zip", export, scratch / "none", *planning)
    race([*(each for pair in pairs for each in pair), dry], setup.rounds)

    held = [verdict(f"planning takes {dry.median:.2f} s (at most 1)", dry.median <= 1)]
    for ours, copy in pairs:
        ratio = ours.median / copy.median
        text = f"{ours.name}: {ratio:.2f}x cp (at most 1.25), {ours.peak_mib:.0f} MiB (at most 256)"
        held.append(verdict(text, ratio <= 1.25 and ours.peak_mib <= 256))
    return all(held)


def run_1b(setup: Setup) -> bool:
    export = int4_export(LLAMA_1B, setup.scratch / "export")
    npuc, copy = with_copy("npu", export, setup.scratch)
    race([npuc, copy, *(peer(name, export, setup.scratch) for name in peers.PEERS)], setup.rounds)
    return verdict(f"{npuc.peak_mib:.0f} MiB of memory (at most 256)", npuc.peak_mib <= 256)
