"""Choosing a token from log-probabilities."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# Top-p looks no further than this, which spares sorting the whole vocabulary.
_NUCLEUS = 1024


def log_sum(values: Array) -> float:
    peak = values.max()
    return float(peak + np.log(np.exp(values - peak).sum()))


class Sampler:
    def __init__(
        self,
        temperature: float = 0.0,
        top_p: float = 1.0,
        top_k: int = 0,
        seed: int | None = None,
        presence_penalty: float = 0.0,
        frequency_penalty: float = 0.0,
        detour: int | None = None,
    ) -> None:
        self._temperature, self._top_p, self._top_k = temperature, top_p, top_k
        self._detour, self.n_written = detour, 0
        self._presence, self._frequency = presence_penalty, frequency_penalty
        self._random = np.random.default_rng(None if seed is None else seed % (1 << 64))

    def penalised(self, scores: Array, written: list[int]) -> Array:
        if self._presence or self._frequency:
            scores = scores.copy()
            for token, count in Counter(written).items():
                scores[token] -= self._presence + self._frequency * count
        return scores

    def pick(self, scores: Array) -> int:
        if self.n_written == self._detour and len(scores) > 1:
            return int(np.argpartition(-scores, 1)[1])
        if self._temperature < 1e-4:
            return int(scores.argmax())
        limit = min(self._top_k or (_NUCLEUS if self._top_p < 1 else len(scores)), len(scores))
        candidates = np.arange(len(scores))
        if limit < len(scores) or self._top_p < 1:
            candidates = np.argpartition(-scores, limit - 1)[:limit]
            candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
        weights = np.exp((scores.astype(np.float64) - scores.max()) / self._temperature)
        running = np.cumsum(weights[candidates])
        whole = running[-1] if self._top_k else weights.sum()
        last = min(int(np.searchsorted(running, self._top_p * whole)), len(running) - 1)
        return int(candidates[np.searchsorted(running, self._random.random() * running[last])])
