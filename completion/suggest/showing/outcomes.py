"""Compares what the model wrote, shown or not, with what the user went on to type."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from completion.engine.model import Piece
from completion.suggest.request import SuggestRequest

_MAX_GUESSES = 64
_NEAR_CHARS = 1000
# Enough of the text above to know a line by.
_LANDMARK_CHARS = 80


@dataclass(frozen=True, slots=True)
class _Line:
    # The file, and the text above the line.
    place: tuple[object, str]
    # The line as far as the cursor.
    text: str


class Outcomes:
    """A line is judged once it has been left, so that a corrected typo does not count."""

    def __init__(self) -> None:
        self._line: _Line | None = None
        self._guesses: deque[tuple[str, Sequence[Piece]]] = deque(maxlen=_MAX_GUESSES)

    def guessed(self, request: SuggestRequest, pieces: Sequence[Piece]) -> None:
        """Notes the model's text for a cursor. The list may go on growing."""
        line = _line_of(request, request.prefix)
        if self._line and line.place == self._line.place:
            self._guesses.append((line.text, pieces))

    def judge(self, request: SuggestRequest) -> list[tuple[float, bool]]:
        """Returns each token's probability and whether it was right, if the cursor left a line."""
        left, self._line = self._line, _line_of(request, request.prefix)
        if left is None or left.place == self._line.place:
            return []
        above = _line_of(request, request.prefix[-_NEAR_CHARS:].rpartition("\n")[0])
        final = above.text + "\n" if above.place == left.place else left.text
        outcomes: list[tuple[float, bool]] = []
        for start, pieces in self._guesses:
            if final.startswith(start):
                outcomes += _judged(pieces, final.removeprefix(start))
        self._guesses.clear()
        return outcomes


def _line_of(request: SuggestRequest, prefix: str) -> _Line:
    above, _, text = prefix[-_NEAR_CHARS:].rpartition("\n")
    return _Line((request.file_key, above[-_LANDMARK_CHARS:]), text)


def _judged(pieces: Sequence[Piece], typed: str) -> Iterator[tuple[float, bool]]:
    """Yields outcomes up to the first wrong token, after which the model wrote another line."""
    for piece in pieces:
        text, newline, _ = piece.text.partition("\n")
        text += "\n" if newline or piece.finish == "stop" else ""
        is_undecided = len(text) > len(typed) and text.startswith(typed)
        if is_undecided or not text or piece.logprob is None:
            return
        yield math.exp(piece.logprob), typed.startswith(text)
        if not typed.startswith(text):
            return
        typed = typed.removeprefix(text)
