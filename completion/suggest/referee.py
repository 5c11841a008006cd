"""Judging what the model wrote, shown or not, against what the user went on to type."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from completion.engine.model import Piece
from completion.suggest.request import SuggestRequest

Outcome = tuple[float, bool]
_MOST_GUESSES = 64
_NEAR_CHARS = 1000
# Enough of the text above to know a line by.
_LANDMARK_CHARS = 80


@dataclass(frozen=True, slots=True)
class _Line:
    file: tuple[object, ...]
    above: str
    # As far as the cursor.
    text: str

    def is_same_as(self, other: "_Line") -> bool:
        return (self.file, self.above) == (other.file, other.above)


class Referee:
    """A line is judged once it has been left, so that a corrected typo counts against nobody."""

    def __init__(self, report: Callable[[list[Outcome]], None]) -> None:
        self._report = report
        self._line: _Line | None = None
        self._guesses: deque[tuple[_Line, Sequence[Piece]]] = deque(maxlen=_MOST_GUESSES)

    def guessed(self, request: SuggestRequest, pieces: Sequence[Piece]) -> None:
        """`pieces` may go on growing."""
        self._guesses.append((_line_of(request, request.prefix), pieces))

    def saw(self, request: SuggestRequest) -> None:
        left, self._line = self._line, _line_of(request, request.prefix)
        if left is None or left.is_same_as(self._line):
            return
        above = _line_of(request, request.prefix[-_NEAR_CHARS:].rpartition("\n")[0])
        final = above.text + "\n" if above.is_same_as(left) else left.text
        outcomes: list[Outcome] = []
        for line, pieces in self._guesses:
            if line.is_same_as(left) and final.startswith(line.text):
                outcomes += _judged(pieces, final[len(line.text) :])
        # The next line's guess may have been made ahead of time.
        ahead = [guess for guess in self._guesses if guess[0].is_same_as(self._line)]
        self._guesses = deque(ahead, maxlen=_MOST_GUESSES)
        if outcomes:
            self._report(outcomes)


def _line_of(request: SuggestRequest, prefix: str) -> _Line:
    above, _, text = prefix[-_NEAR_CHARS:].rpartition("\n")
    return _Line(request.file, above[-_LANDMARK_CHARS:], text)


def _judged(pieces: Sequence[Piece], typed: str) -> Iterator[Outcome]:
    """For each start of the guess's first line, its probability and whether it was typed."""
    text = ""
    logprob = 0.0
    for piece in pieces:
        text += "".join(piece.text.partition("\n")[:2])
        logprob += piece.logprob or 0.0
        # The user stopped before this could be right or wrong.
        if len(text) > len(typed) and text.startswith(typed):
            return
        if piece.logprob is not None and piece.text:
            yield math.exp(min(logprob, 0.0)), typed.startswith(text)
        if "\n" in text:
            return
