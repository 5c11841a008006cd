"""Guessing the next tokens from text at hand, so that one pass can check several.

A guess never changes the output: a row of logits counts only if the model chose all before it.
"""

import numpy as np

LONGEST_MATCH = 8
LONGEST_DRAFT = 15
_GAP = -1
# The chance that a match of each length goes on for one more token, before any has been seen.
_FIRST_CHANCES = (0.0, 0.25, 0.4, 0.55, 0.65, 0.7, 0.75, 0.8, 0.88)
# What one more token in a pass adds to its cost, before any has been timed.
_FIRST_SLOPE = 0.2
_LEARNING_RATE = 0.03
_TIMING_RATE = 0.15
# Drafting must promise this much, as the estimates are rough.
_MARGIN = 1.05


def continuation(tokens: list[int], before: list[int], after: list[int]) -> tuple[list[int], int]:
    """What followed the longest earlier match of the tokens' end, and that match's length.

    `before` and `after` are searched too. Of equal matches the last wins.
    """
    text = np.array([*[_GAP] * LONGEST_MATCH, *before, _GAP, *tokens, _GAP, *after, _GAP])
    ends = np.flatnonzero(text[1:] != _GAP)
    n_matched = 0
    for back, token in enumerate(tokens[: -LONGEST_MATCH - 1 : -1]):
        if not len(matching := ends[text[ends - back] == token]):
            break
        ends = matching
        n_matched = back + 1
    if not n_matched:
        return [], 0
    following = [*text[ends[-1] + 1 :][:LONGEST_DRAFT].tolist(), _GAP]
    return following[: following.index(_GAP)], n_matched


class DraftStatistics:
    """Tracks the gain and cost of one model's drafts, to choose the next one's length."""

    def __init__(self) -> None:
        self._chances = list(_FIRST_CHANCES)
        # The time of a pass that checks this many drafted tokens, over that of a plain step.
        self._costs = [1 + _FIRST_SLOPE * length for length in range(LONGEST_DRAFT + 1)]
        self._step_seconds = 0.0

    def saw(self, n_matched: int, came_true: bool) -> None:
        """Records whether a guess came true, whether or not it was checked as a draft."""
        at = min(n_matched, LONGEST_MATCH)
        self._chances[at] += _LEARNING_RATE * (came_true - self._chances[at])

    def timed(self, length: int, seconds: float) -> None:
        if not length:
            known = self._step_seconds or seconds
            self._step_seconds = known + _TIMING_RATE * (min(seconds, 2 * known) - known)
            # A length that was unlucky once must get another try.
            self._costs = [
                cost - _LEARNING_RATE / 10 * max(0.0, cost - 1 - _FIRST_SLOPE * each)
                for each, cost in enumerate(self._costs)
            ]
        elif self._step_seconds:
            cost = min(max(seconds / self._step_seconds, 1.0), 2 * self._costs[length])
            # The other lengths move with it, so that a device where width is free finds that out.
            slope = (cost - self._costs[length]) / length
            for each in range(1, LONGEST_DRAFT + 1):
                rate = _TIMING_RATE if each == length else _TIMING_RATE / 4
                self._costs[each] = max(1.0, self._costs[each] + rate * slope * each)

    def best_length(self, n_matched: int, most: int) -> int:
        best = 0
        best_rate = _MARGIN
        expected = 1.0
        chance = 1.0
        for length in range(1, min(most, LONGEST_DRAFT) + 1):
            chance *= self._chances[min(n_matched + length - 1, LONGEST_MATCH)]
            expected += chance
            if (rate := expected / self._costs[length]) > best_rate:
                best = length
                best_rate = rate
        return best


class Drafter:
    """The guesses for one request."""

    def __init__(self, statistics: DraftStatistics, hints: list[int]) -> None:
        self._statistics = statistics
        self._hints = hints
        # The end of what the slot held before, which is the user's previous suggestion.
        self.previous: list[int] = []
        self._expected: list[int] = []
        self._n_matched = 0

    def propose(self, tokens: list[int], most: int) -> list[int]:
        self._expected, self._n_matched = continuation(tokens, self._hints, self.previous)
        length = self._statistics.best_length(self._n_matched, min(most, len(self._expected)))
        return self._expected[:length]

    def chosen(self, token: int) -> None:
        if self._expected:
            came_true = self._expected.pop(0) == token
            self._statistics.saw(self._n_matched, came_true)
            self._n_matched += 1
            if not came_true:
                self._expected = []
