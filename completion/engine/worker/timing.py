"""Timing the three kinds of pass that typing causes."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from completion.engine.protocol import Timed

if TYPE_CHECKING:
    from completion.engine.worker.runners.runner import Runner

# What a key adds to a held prompt: its healed tokens and a short draft.
_SHORT_PASS = 4
_PREFILLED = 128
_MAX_RUNS = 8
_ENOUGH_SECONDS = 0.5


def time_passes(runner: "Runner") -> Timed:
    """Overwrites the first slot, and works near its end, as with a full prompt."""
    tokens = list(range(min(_PREFILLED, runner.chunk, runner.capacity // 2)))
    depth = runner.capacity - len(tokens) - 1
    lengths = [depth] * runner.n_slots
    n_logits = min(_SHORT_PASS, runner.max_logits)
    # Untouched pages would all be one page of zeros, which is quick to read.
    runner.wipe(0)
    runner.pretend(0, depth)
    return Timed(
        step_seconds=_quickest(lambda: runner.decode({0: 0}, lengths, whole=False)),
        short_pass_seconds=_quickest(
            lambda: runner.extend(0, depth, tokens[:_SHORT_PASS], n_logits)
        ),
        prefill_speed=len(tokens) / _quickest(lambda: runner.extend(0, depth, tokens, 1)),
    )


def _quickest(work: Callable[[], object]) -> float:
    """The best of a few runs, since start-up is a busy time."""
    # The first run compiles shaders or captures a graph.
    work()
    times: list[float] = []
    while len(times) < _MAX_RUNS and sum(times) < _ENOUGH_SECONDS:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)
