"""Corrects a model's probabilities by how often its tokens were what the user went on to type.

One slope and one offset are fitted to the log-odds (Platt scaling), so that the same thresholds
suit a boastful model and a modest one.
"""

import math
from collections.abc import Sequence

import numpy as np

N_LEVELS = 20
# The lowest and highest levels are left out of the fit: they span any odds at all.
_MIDPOINTS = (np.arange(1, N_LEVELS - 1) + 0.5) / N_LEVELS
_SLOPES = np.geomspace(1 / 4, 4, 41)
_OFFSETS = np.linspace(-2, 2, 41)
# A model is taken at its word until about this many outcomes a level say otherwise.
_PRIOR_OUTCOMES = 5
# Past this, counts are halved, so that they follow the code that is being written now.
_MAX_OUTCOMES = 20_000


class Calibration:
    def __init__(self, counts: Sequence[Sequence[int]] = ()) -> None:
        # A row for each level of probability: times right, and times wrong.
        self.counts = np.zeros((N_LEVELS, 2), np.int64)
        if len(counts) == N_LEVELS:
            self.counts[:] = np.clip(counts, 0, _MAX_OUTCOMES)
        self.n_added = 0
        self._fit()

    def add(self, outcomes: Sequence[tuple[float, bool]]) -> None:
        """Each outcome is the probability that the model gave a token, and whether it was right."""
        for probability, was_right in outcomes:
            level = min(math.floor(probability * N_LEVELS), N_LEVELS - 1)
            self.counts[level, 0 if was_right else 1] += 1
        if self.counts.sum() > _MAX_OUTCOMES:
            self.counts //= 2
        self.n_added += len(outcomes)
        self._fit()

    def chance(self, probability: float) -> float:
        """Returns the chance that a token is right, given the model's own probability for it."""
        if not 0 < probability < 1:
            return probability
        odds = (probability / (1 - probability)) ** self._slope * math.exp(self._offset)
        chance = float(odds / (1 + odds))
        if probability * N_LEVELS < N_LEVELS - 1:
            return chance
        # The fit only guesses at the highest level, so that level's own record may vouch for it.
        n_right, n_wrong = self.counts[-1].tolist()
        return max(chance, min(probability, n_right / (n_right + n_wrong + _PRIOR_OUTCOMES)))

    def _fit(self) -> None:
        n_right = self.counts[1:-1, 0] + _PRIOR_OUTCOMES * _MIDPOINTS
        n_wrong = self.counts[1:-1, 1] + _PRIOR_OUTCOMES * (1 - _MIDPOINTS)
        log_odds = (
            _SLOPES[:, None, None] * np.log(_MIDPOINTS / (1 - _MIDPOINTS)) + _OFFSETS[:, None]
        )
        losses = np.logaddexp(0, -log_odds) @ n_right + np.logaddexp(0, log_odds) @ n_wrong
        best_slope, best_offset = np.unravel_index(losses.argmin(), losses.shape)
        self._slope = float(_SLOPES[best_slope])
        self._offset = float(_OFFSETS[best_offset])
