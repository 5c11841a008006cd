"""Rows of results."""

from collections.abc import Sequence

import numpy as np

HEADINGS = "| Measure | Measured | Against | Ratio |\n| --- | --- | --- | --- |"
_RESAMPLES = 5000


def row(measure: str, figures: tuple[float, float], unit: str, interval: str = "") -> None:
    shown = (f"{each:,.0f} {unit}" if each >= 100 else f"{each:.1f} {unit}" for each in figures)
    ratio = f"{figures[0] / figures[1]:.2f}×{interval}"
    print(f"| {measure} | {' | '.join(shown)} | {ratio} |", flush=True)


def paired_row(
    measure: str, ours: Sequence[float], theirs: Sequence[float], unit: str, percentile: int = 50
) -> None:
    """A percentile of turns taken side by side, with a 95% interval from resampling the turns."""
    pairs = np.array([ours, theirs]).T
    draws = np.random.default_rng(0).integers(len(pairs), size=(_RESAMPLES, len(pairs)))
    resampled = np.percentile(pairs[draws], percentile, axis=1)
    low, high = np.percentile(resampled[:, 0] / resampled[:, 1], [2.5, 97.5])
    first, second = np.percentile(pairs, percentile, axis=0)
    row(measure, (first, second), unit, f" ({low:.2f} to {high:.2f})")
