"""Checking a device's predictions against the CPU reference stored with the graph."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from completion.engine.worker.decoding.prediction import Prediction, stacked_logits
from completion.engine.worker.decoding.sampling import log_sum
from completion.engine.worker.runners.runner import Array, Runner

# Mean KL divergence of one check, in nats. Rounding gives about 0.01 and garbage several.
KL_LIMIT = 0.2
# A wrong kernel may cost as little as 0.002, so long passes are held to the error of short ones.
_LONG_PASS_ERROR_RATIO = 4
_NEGLIGIBLE_KL = 1e-5
_FIRST_PROMPT = 16
_DECODED = 3


def divergence(expected: Array, actual: Array) -> float:
    expected = expected.astype(np.float32)
    expected = expected - log_sum(expected)
    actual = actual - log_sum(actual)
    value = float(np.sum(np.exp(expected) * (expected - actual)))
    return max(value, 0.0) if math.isfinite(value) else math.inf


def accurate_chunk(runner: Runner, graph: Path) -> int:
    """How many tokens one pass can take and still be accurate. Overwrites slot 0."""
    if runner.provider.short_chunk is None:
        return runner.chunk
    with np.load(graph / "canary.npz") as stored:
        tokens = stored["tokens"][0].tolist()
        split = int(stored["shared"])
        expected = stored["logits"][0, split:]
    with np.errstate(all="ignore"):
        rows = stacked_logits(runner.extend(0, 0, tokens, len(expected)))
        long_error = np.mean(list(map(divergence, expected, rows)))
        runner.wipe(0)
        runner.extend(0, 0, tokens[:split], 0)
        rows = stacked_logits(runner.extend(0, split, tokens[split:], len(expected)))
        short_error = np.mean(list(map(divergence, expected, rows)))
    if long_error > _LONG_PASS_ERROR_RATIO * short_error + _NEGLIGIBLE_KL:
        return runner.provider.short_chunk
    return runner.chunk


def run_canary(
    runner: Runner, graph: Path, slots: Sequence[int], lengths: list[int]
) -> dict[str, float]:
    """Returns each check's mean KL divergence. Two slots check copying and batching too."""
    with np.load(graph / "canary.npz") as stored:
        texts = stored["tokens"].tolist()
        shared = int(stored["shared"])
        logits = stored["logits"]
        n_tokens = int(stored["n_tokens"])
    found: dict[str, list[float]] = {}
    with np.errstate(all="ignore"):
        for check, text, end, rows in _steps(runner, texts, shared, slots, lengths):
            expected = logits[text, end - len(rows) : end]
            found.setdefault(check, []).extend(map(divergence, expected, stacked_logits(rows)))
            errors = [_error_of_choice(row, n_tokens) for row in rows]
            found.setdefault("choosing tokens", []).extend(errors)
    return {check: float(np.mean(values)) for check, values in found.items()}


def _error_of_choice(prediction: Prediction, n_tokens: int) -> float:
    """In nats, how far the device's best token and its probability are from its own logits."""
    logits = prediction.all_logits()[:n_tokens]
    token = prediction.best_tokens[0]
    if not (prediction.is_sound and 0 <= token < n_tokens and np.isfinite(logits).all()):
        return math.inf
    claimed = math.log(prediction.best_probabilities[0])
    return float(logits.max() - logits[token] + abs(logits[token] - log_sum(logits) - claimed))


def fault_of(divergences: dict[str, float]) -> str | None:
    failed = [f"{check} (KL {kl:.2f})" for check, kl in divergences.items() if kl > KL_LIMIT]
    if not failed:
        return None
    return f"its output differs from the CPU's on {', '.join(failed)}; the limit is {KL_LIMIT}"


def _steps(
    runner: Runner, texts: list[list[int]], shared: int, slots: Sequence[int], lengths: list[int]
) -> Iterator[tuple[str, int, int, list[Prediction]]]:
    """Each check's name, which text it read, up to where, and the predictions that came of it."""
    first, second = texts
    slot = slots[0]
    # A hybrid then keeps the snapshot that the rewind needs.
    runner.expect(slot, shared)
    some = min(4, runner.max_logits)
    if runner.provider.kind != "cpu":
        # GPUs have other kernels for longer passes: WebGPU's attention changes at 32 tokens.
        whole = first[: runner.chunk]
        yield "a long prompt", 0, len(whole), runner.extend(slot, 0, whole, runner.max_logits)
    yield "a first prompt", 0, _FIRST_PROMPT, runner.extend(slot, 0, first[:_FIRST_PROMPT], some)
    past = _FIRST_PROMPT + _DECODED
    for position in range(_FIRST_PROMPT, past):
        lengths[slot] = position
        yield "decoding", 0, position + 1, runner.decode({slot: first[position]}, lengths)
    for start, end in ((past, shared), (shared, len(first) - 1)):
        yield "tokens after a past", 0, end, runner.extend(slot, start, first[start:end], some)
    end = len(second) - 4
    yield "a rewind", 1, end, runner.extend(slot, shared, second[shared:end], some)
    for other in slots[1:2]:
        copied = runner.copy(slot, other, shared)
        runner.extend(other, copied, first[copied : shared + 2], 0)
        lengths[slot] = end
        lengths[other] = shared + 2
        rows = runner.decode({slot: second[end], other: first[shared + 2]}, lengths)
        yield "two slots", 1, end + 1, rows[:1]
        yield "two slots", 0, shared + 3, rows[1:]
