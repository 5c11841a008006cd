"""Edits that the user has dismissed or undone, and which are therefore not offered again."""

from collections import deque
from dataclasses import dataclass

from completion.base.text import shared_length, with_lf
from completion.next_edit.tokens import line_end, line_start, word_number
from completion.workspace.document import Edit
from indexers.files.locations import path_of

_KEPT = 64


@dataclass(slots=True)
class _ChangedLines:
    location: str
    line: int
    removed: frozenset[str]
    added: frozenset[str]
    # Which name of its line the edit begins in.
    word: int


class Refusals:
    """An edit is known by its lines, since editors differ in the range that they report."""

    def __init__(self) -> None:
        self._refused: deque[_ChangedLines] = deque(maxlen=_KEPT)

    def add(self, location: str, before: str, after: str) -> None:
        self._refused.append(_difference(location, before, after))

    def has(self, location: str, before: str, after: str) -> bool:
        asked = _difference(location, before, after)
        # Whole lines can be added to the end of one line or before the next.
        slack = 0 if asked.removed and asked.added else 1
        return any(
            (each.location, each.removed, each.added)
            == (asked.location, asked.removed, asked.added)
            and abs(each.line - asked.line) <= slack
            for each in list(self._refused)
        )

    def words_in(self, location: str, name: str) -> set[tuple[int, int]]:
        """The line and `word_number` of each place at which a name was refused."""
        path = path_of(location)
        own = (each for each in list(self._refused) if each.location == path)
        return {(each.line, each.word) for each in own if any(name in line for line in each.added)}

    def follow(self, location: str, before: str, edit: Edit) -> None:
        n_added = edit.inserted.count("\n") - edit.removed.count("\n")
        if n_added and self._refused:
            path = path_of(location)
            last_line = before.count("\n", 0, edit.start + len(edit.removed))
            is_at_line_start = line_start(before, edit.start) == edit.start
            for each in self._refused:
                is_below = each.line > last_line or (each.line == last_line and is_at_line_start)
                if each.location == path and is_below:
                    each.line += n_added


def _difference(location: str, before: str, after: str) -> _ChangedLines:
    start = shared_length(before, after)
    n_kept = shared_length(before[start:][::-1], after[start:][::-1])

    def lines_of(text: str) -> frozenset[str]:
        lines = with_lf(text[line_start(text, start) : line_end(text, len(text) - n_kept)])
        return frozenset(line.strip() for line in lines.split("\n")) - {""}

    old, new = lines_of(before), lines_of(after)
    line = before.count("\n", 0, start)
    return _ChangedLines(path_of(location), line, old - new, new - old, word_number(before, start))
