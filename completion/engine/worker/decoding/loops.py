"""Noticing output that goes round in circles."""

LONGEST_PERIOD = 32
# A broken device shows within this many tokens, but so does a row of zeros: ask the canary.
SUSPICIOUS = 24
# Past this, even a healthy model is not coming back.
HOPELESS = 400


class LoopMeter:
    def __init__(self) -> None:
        self._recent: list[int] = []
        # For each period, how many tokens in a row equalled the one that far back.
        self._runs = [0] * LONGEST_PERIOD

    def add(self, token: int) -> int:
        """The length of the repetition that this token continues, if it has gone round thrice."""
        for index, earlier in enumerate(self._recent):
            self._runs[index] = self._runs[index] + 1 if earlier == token else 0
        self._recent = [token, *self._recent[: LONGEST_PERIOD - 1]]
        repeating = (run for period, run in enumerate(self._runs, 1) if run >= 2 * period)
        return max(repeating, default=0)
