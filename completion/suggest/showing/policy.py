"""Decides how much of the text ahead to show: some words, a statement or a block."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from completion.suggest.request import Trigger
from completion.suggest.showing.calibration import Calibration

# docs/quality.md tells how these figures were fitted.
DEFAULT_CONFIDENCE = 0.17
# The default for a client whose user cannot ask by hand for what is held back.
_LENIENT_CONFIDENCE = 0.001
# The other thresholds are powers of the confidence, so that one setting moves them all.
_WORDS_POWER = 0.7
_BLOCK_LINE_POWER = 0.3
_NEAR_CERTAIN_POWER = 0.06
_PRECEDENT_POWER = 0.4
# What it is worth, in keys, to get more words with one Tab and not with a second.
_KEYS_PER_TAB = 2.0


@dataclass(frozen=True, slots=True)
class Thresholds:
    """The least chance of being right, for each thing that may be shown."""

    line: float
    words: float
    block_line: float
    # A token this likely does not count against a line, or length alone would sink it.
    near_certain: float


@dataclass(frozen=True, slots=True)
class Policy:
    """The settings for what one model's suggestions show."""

    # The least chance of a line that is shown. None for the default.
    confidence: float | None = None
    # Without one, the model's probabilities are taken as they are.
    calibration: Calibration | None = None
    uses_precedents: bool = True
    checks_members: bool = True

    def thresholds(self, trigger: Trigger) -> Thresholds:
        if trigger is Trigger.MANUAL:
            line = 0.0
        elif self.confidence is not None:
            line = self.confidence
        else:
            line = DEFAULT_CONFIDENCE if trigger is Trigger.TYPING else _LENIENT_CONFIDENCE
        return Thresholds(
            line,
            words=line**_WORDS_POWER,
            block_line=line**_BLOCK_LINE_POWER,
            near_certain=line**_NEAR_CERTAIN_POWER,
        )

    def for_precedents(self) -> "Policy":
        """A precedent must be surer than the model, whose better guess it would keep out."""
        confidence = self.thresholds(Trigger.TYPING).line
        return replace(self, confidence=confidence**_PRECEDENT_POWER, calibration=None)

    def chance(self, probability: float) -> float:
        return self.calibration.chance(probability) if self.calibration else probability

    def learn(self, outcomes: Sequence[tuple[float, bool]]) -> None:
        if self.calibration and outcomes:
            self.calibration.add(outcomes)


@dataclass(frozen=True, slots=True)
class Candidate:
    """A start of the text ahead that could be shown."""

    text: str
    # The chance that all of it is right.
    chance: float
    # The chance of its least likely line, leaving out near-certain tokens.
    weakest_line: float
    # Whether it ends with a whole statement, and not just a whole word.
    is_statement: bool
    # How many characters after the cursor it replaces.
    replaces: int = 0


def choose(
    candidates: Sequence[Candidate], shown: str, is_paused: bool, minimum: Thresholds
) -> Candidate | None:
    """Returns the candidate to show, or None to stay with `shown`, which is never taken back.

    The candidates come from the shortest to the longest.
    """
    chosen = next((each for each in reversed(candidates) if shown.startswith(each.text)), None)
    longer = [each for each in candidates if each.text.startswith(shown) and each.text != shown]
    n_chars = len(shown)
    chance = chosen.chance if chosen else 1.0
    for each in longer:
        # More words save one Tab if they are right, and spoil all of the others if they are not.
        break_even = n_chars / (n_chars + _KEYS_PER_TAB)
        is_sure = "\n" not in each.text or each.weakest_line >= minimum.block_line
        is_likely = each.chance >= max(minimum.words, break_even * chance)
        if is_sure and is_likely and len(each.text) >= n_chars:
            chosen, n_chars, chance = each, len(each.text), each.chance
    if is_paused:
        # Someone who waits wants all of it at once, so a statement need only save more keys.
        words_gain = n_chars * (chance - minimum.words)
        for each in longer:
            gain = len(each.text) * (each.chance - minimum.words)
            is_better = "\n" not in each.text and gain > words_gain
            is_wanted = is_better or each.weakest_line >= minimum.block_line
            if each.is_statement and is_wanted and len(each.text) >= n_chars:
                chosen = each
    return chosen if chosen and chosen.text.startswith(shown) else None
