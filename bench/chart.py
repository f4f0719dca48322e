"""The chart of docs/4-reference/performance.md."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.measure import Contender


def draw(contenders: Sequence[Contender], path: Path) -> None:
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    figure.suptitle("A Llama-3-8B-sized int4 export")
    time, memory = figure.subplots(1, 2, sharey=True)
    names = [each.name for each in contenders]
    colours = ["#0b6bcb" if name.startswith("npuc") else "#9aa5b1" for name in names]
    for axes, values, label, form in (
        (time, [each.median for each in contenders], "Wall time, s", "%.1f"),
        (memory, [each.peak_mib for each in contenders], "Peak memory, MiB", "%.0f"),
    ):
        axes.bar_label(axes.barh(names, values, color=colours), fmt=form, padding=3)
        axes.set_xlabel(label)
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    time.invert_yaxis()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "npuc"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
