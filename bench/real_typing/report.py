"""The figures of a run, with intervals from resampling its visits."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bench.real_typing.typist import Tally

_RESAMPLES = 5000


@dataclass
class Result:
    tallies: list[Tally] = field(default_factory=list)
    cpu_seconds: float = 0.0
    n_retracted: int = 0
    # Seconds to compute one whole prompt from nothing.
    full_prefill: float | None = None


def print_report(results: dict[str, Result]) -> None:
    print(
        "| Set-up | Keys saved | Wrong per 100 keys | Wrong characters per one saved"
        " | Seconds per 100 characters | Ghost text"
        " at a key | Time to it, p50 | First after a jump | Going back | Full prefill | Retracted"
        " | CPU seconds |\n" + "| --- " * 12 + "|"
    )
    for name, result in results.items():
        tallies = result.tallies
        n_keys = sum(each.n_keys for each in tallies)
        n_wrong = sum(each.n_wrong for each in tallies)
        n_characters = sum(each.n_characters for each in tallies)
        n_saved = max(1, n_characters - n_keys)
        cells = [
            name,
            _with_interval(100 * _saved(tallies), ".0f", "%"),
            f"{100 * n_wrong / n_keys:.0f}",
            f"{sum(each.n_wrong_characters for each in tallies) / n_saved:.2f}",
            f"{100 * sum(each.seconds for each in tallies) / n_characters:.1f}",
            f"{sum(each.n_with_ghost for each in tallies) / n_keys:.0%}",
            _median([wait for each in tallies for wait in each.waits]),
            _median([each.first_ghost for each in tallies if not each.is_return]),
            _median([each.first_ghost for each in tallies if each.is_return]),
            _median([result.full_prefill] if result.full_prefill else []),
            str(result.n_retracted),
            f"{result.cpu_seconds:.0f}",
        ]
        print(f"| {' | '.join(cells)} |")
    (first, own), *others = results.items()
    for name, other in others:
        ratios = _saved(own.tallies) / np.maximum(_saved(other.tallies), 1e-9)
        shown = _with_interval(ratios, ".2f", "×") if ratios[0] < 1e6 else "it saved none"
        typed = _with_interval((1 - _saved(own.tallies)) / (1 - _saved(other.tallies)), ".2f", "×")
        print(f"{first} against {name}: keys saved {shown}, keys typed {typed}")


def _saved(tallies: Sequence[Tally]) -> NDArray[np.float64]:
    """The share of keys saved, and then the same for each resample. Every arm has the same ones."""
    counts = np.array([(each.n_keys, each.n_characters) for each in tallies], np.float64)
    draws = np.random.default_rng(0).integers(len(tallies), size=(_RESAMPLES, len(tallies)))
    totals = np.vstack([counts.sum(0), counts[draws].sum(1)])
    return np.asarray(1 - totals[:, 0] / totals[:, 1])


def _with_interval(values: NDArray[np.float64], style: str, unit: str) -> str:
    low, high = np.percentile(values[1:], [2.5, 97.5], method="nearest")
    return f"{values[0]:{style}}{unit} ({low:{style}} to {high:{style}})"


def _median(seconds: Sequence[float | None]) -> str:
    """None is a wait that never ended."""
    if not seconds:
        return ""
    middle = float(np.median([np.inf if each is None else each for each in seconds]))
    return f"{1000 * middle:,.0f} ms" if np.isfinite(middle) else "never"
