"""What a pass says about the token after one position."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from completion.engine.worker.decoding.sampling import Array


@dataclass(frozen=True, slots=True)
class Prediction:
    """The graph picks the likeliest tokens itself, which is all that greedy decoding needs."""

    # The likeliest first.
    best_tokens: Array
    best_probabilities: Array
    # The whole row, if the pass was asked for it. On a GPU it is a large copy.
    logits: Array | None = None

    @property
    def is_sound(self) -> bool:
        """False if the model produced NaN or infinity."""
        return bool(0 < self.best_probabilities[0] < math.inf)

    def all_logits(self) -> Array:
        assert self.logits is not None, "the pass was not asked for whole rows"
        return self.logits

    def all_logprobs(self) -> Array:
        logits = self.all_logits()
        normaliser = logits[self.best_tokens[0]] - np.log(self.best_probabilities[0])
        logprobs: Array = logits - normaliser
        return logprobs

    def logprob(self, tokens: Iterable[int]) -> float:
        """Of any of the tokens. With no whole row, those beyond the best count as impossible."""
        wanted = list(tokens)
        if self.logits is None:
            shares = dict(
                zip(self.best_tokens.tolist(), self.best_probabilities.tolist(), strict=True)
            )
            return float(np.log(sum(shares.get(token, 0.0) for token in wanted)))
        gaps = self.logits[wanted] - self.logits[self.best_tokens[0]]
        return float(np.logaddexp.reduce(gaps) + np.log(self.best_probabilities[0]))


def stacked_logits(predictions: Iterable[Prediction]) -> Array:
    return np.array([each.all_logits() for each in predictions])
