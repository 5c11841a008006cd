"""Choosing a token from log-probabilities."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from completion.engine.protocol import Sampling

Array = NDArray[Any]
# Top-p looks no further than this, which spares sorting the whole vocabulary.
_NUCLEUS = 1024
_COLDEST = 1e-4


def log_sum(values: Array) -> float:
    peak = values.max()
    return float(peak + np.log(np.exp(values - peak).sum()))


class Sampler:
    def __init__(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self.n_written = 0
        # Whether it always takes the model's likeliest token.
        self.is_greedy = (
            sampling.temperature < _COLDEST
            and sampling.repetition_penalty == 1
            and not (sampling.presence_penalty or sampling.frequency_penalty)
            and sampling.detour is None
            and not sampling.ignore_eos
        )

    @cached_property
    def _random(self) -> "np.random.Generator":
        seed = self._sampling.seed
        return np.random.default_rng(None if seed is None else seed % (1 << 64))

    def penalised(self, logits: Array, tokens: list[int], written: list[int]) -> Array:
        sampling = self._sampling
        if (penalty := sampling.repetition_penalty) != 1:
            seen = logits[tokens]
            logits = logits.copy()
            logits[tokens] = np.where(seen > 0, seen / penalty, seen * penalty)
        if sampling.presence_penalty or sampling.frequency_penalty:
            logits = logits.copy()
            for token, count in Counter(written).items():
                logits[token] -= sampling.presence_penalty + sampling.frequency_penalty * count
        return logits

    def pick(self, scores: Array) -> int:
        sampling = self._sampling
        if self.n_written == sampling.detour and len(scores) > 1:
            return int(np.argpartition(-scores, 1)[1])
        if sampling.temperature < _COLDEST:
            return int(scores.argmax())
        limit = min(
            sampling.top_k or (_NUCLEUS if sampling.top_p < 1 else len(scores)), len(scores)
        )
        candidates = np.arange(len(scores))
        if limit < len(scores) or sampling.top_p < 1:
            candidates = np.argpartition(-scores, limit - 1)[:limit]
            candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
        weights = np.exp((scores.astype(np.float64) - scores.max()) / sampling.temperature)
        if sampling.min_p:
            weights[scores < scores.max() + np.log(sampling.min_p)] = 0
        running = np.cumsum(weights[candidates])
        whole = running[-1] if sampling.top_k else weights.sum()
        last = min(int(np.searchsorted(running, sampling.top_p * whole)), len(running) - 1)
        return int(candidates[np.searchsorted(running, self._random.random() * running[last])])
