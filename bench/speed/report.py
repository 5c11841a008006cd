"""Rows of results, and the plot."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

HEADINGS = "| Measure | Measured | Against | Ratio | Target | Met |\n" + "| --- " * 6 + "|"


def percentile(values: Sequence[float], rank: int) -> float:
    return float(np.percentile(values, rank))


def row(
    measure: str,
    figures: tuple[float, float],
    unit: str,
    ratio: float,
    least: float | None = None,
    most: float | None = None,
) -> None:
    target, met = "", ""
    if least or most:
        target = f"{least:g}× or more" if least else f"{most:g}× or less"
        met = "yes" if (least or 0) <= ratio <= (most or ratio) else "no"
    shown = (f"{each:,.{int(each < 100)}f} {unit}" for each in figures)
    cells = measure, *shown, f"{ratio:.{1 + (ratio < 10)}f}×", target, met
    print(f"| {' | '.join(cells)} |", flush=True)


def plot(panels: dict[str, dict[str, list[float]]], title: str, path: Path) -> None:
    """For each panel and server, the share of keystrokes answered within a time."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter, StrMethodFormatter

    figure = Figure((9, 3.6), layout="constrained")
    figure.suptitle(title)
    figure.subplots(1, len(panels), sharex=True, sharey=True)
    for axes, (name, series) in zip(figure.axes, panels.items(), strict=True):
        for label, times in series.items():
            axes.ecdf(times, label=label, linewidth=2)
        axes.set(title=name, xscale="log", xlabel="Milliseconds from the key")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Keystrokes answered")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=110)
