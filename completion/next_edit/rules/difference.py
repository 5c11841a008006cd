"""The tokens that differ between two versions of some lines."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from completion.next_edit.history import Change
from completion.next_edit.tokens import TOKEN, Tokens, line_start, shared_ends

_MAX_TOKENS = 120
_MAX_PARTS = 5
_AROUND_CHARS = 600
_MAX_CHANGED_CHARS = 2000


class Side:
    """One version."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._found: list[re.Match[str]] = list(TOKEN.finditer(text))
        self.tokens: Tokens = tuple(each[0] for each in self._found)

    def start(self, index: int) -> int:
        return self._found[index].start() if index < len(self._found) else len(self.text)

    def end_before(self, index: int) -> int:
        return self._found[index - 1].end() if index else 0

    def gap_before(self, index: int) -> str:
        return self.text[self.end_before(index) : self.start(index)]


class Part(NamedTuple):
    """Ranges of tokens."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    @property
    def size(self) -> int:
        return self.old_end - self.old_start + self.new_end - self.new_start


@dataclass(frozen=True, slots=True)
class Difference:
    old: Side
    new: Side
    # From the first token that differs to the last.
    whole: Part

    def parts(self) -> list[Part]:
        """The separate rewrites inside the whole, if there are a few."""
        old_start, old_end, new_start, new_end = self.whole
        old, new = self.old.tokens[old_start:old_end], self.new.tokens[new_start:new_end]
        parts = [
            Part(old_start + first, old_start + last, new_start + start, new_start + end)
            for kind, first, last, start, end in SequenceMatcher(
                None, old, new, False
            ).get_opcodes()
            if kind != "equal"
        ]
        return parts if 1 < len(parts) <= _MAX_PARTS else []


def difference_in(change: Change) -> tuple[Difference, int] | None:
    """Between the lines around a change before and after it, and where those begin in its text."""
    if len(change.old) + len(change.new) > _MAX_CHANGED_CHARS:
        return None
    text = change.text
    base = max(
        line_start(text, max(0, change.start - _AROUND_CHARS)), change.start - 2 * _AROUND_CHARS
    )
    head, tail = text[base : change.start], text[change.end : change.end + _AROUND_CHARS]
    difference = difference_of(head + change.old + tail, head + change.new + tail)
    return (difference, base) if difference else None


def difference_of(before: str, after: str) -> Difference | None:
    """None if only the spacing differs, or too much does."""
    old, new = Side(before), Side(after)
    n_first, n_last = shared_ends(old.tokens, new.tokens)
    whole = Part(n_first, len(old.tokens) - n_last, n_first, len(new.tokens) - n_last)
    if not 0 < whole.size <= _MAX_TOKENS:
        return None
    if whole.old_start == whole.old_end:
        whole = _at_a_line_end(whole, new.tokens, whole.new_end)
    elif whole.new_start == whole.new_end:
        whole = _at_a_line_end(whole, old.tokens, whole.old_end)
    return Difference(old, new, whole)


def _at_a_line_end(part: Part, tokens: Tokens, end: int) -> Part:
    """Whole lines that come or go are taken to begin with the line end before them."""
    start = part.old_start
    shift = 0
    while shift < start and tokens[start - shift - 1] == tokens[end - shift - 1]:
        shift += 1
        if tokens[start - shift] == "\n":
            return Part(*(index - shift for index in part))
    return part
