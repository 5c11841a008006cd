"""A file as an editor holds it, and where it was last edited. Nothing here reads the disk."""

import re
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from completion.base.text import shared_length, well_formed

_LINE_END = re.compile(r"\r\n|\n|\r")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_SPOTS_KEPT = 8
# A larger edit is a paste, a formatter or a reload, and shows nothing of the user's attention.
_SPOT_CHARS = 1000


class Position(NamedTuple):
    line: int
    # In the units of the document's encoding.
    character: int


class AnyPosition(Protocol):
    @property
    def line(self) -> int: ...
    @property
    def character(self) -> int: ...


@dataclass(frozen=True, slots=True)
class Edit:
    # An offset into the text as it was.
    start: int
    removed: str
    inserted: str

    @property
    def size(self) -> int:
        return len(self.removed) + len(self.inserted)


class Document:
    def __init__(self, text: str, language: str, version: int, encoding: str) -> None:
        self.text = well_formed(text)
        self.language = language
        self.version = version
        # Where the latest edits are in the present text. Those that touch are one spot.
        self._spots: deque[tuple[int, int]] = deque(maxlen=_SPOTS_KEPT)
        self._codec, self._unit = _CODECS[encoding]
        # Found as far as they were needed, and kept up to the latest edit.
        self._line_starts = [0]

    def offset(self, position: AnyPosition) -> int:
        """A position past the end of its line, or inside a character, moves back."""
        starts = self._line_starts
        while len(starts) <= position.line:
            if not (found := _LINE_END.search(self.text, starts[-1])):
                return len(self.text)
            starts.append(found.end())
        start = starts[position.line]
        end = found.start() if (found := _LINE_END.search(self.text, start)) else len(self.text)
        wanted = position.character
        line = self.text[start : min(end, start + wanted)]
        if line.isascii():
            return start + len(line)
        for index, character in enumerate(line):
            if (wanted := wanted - self.width(character)) < 0:
                return start + index
        return start + len(line)

    def position(self, offset: int) -> Position:
        lines = _LINE_END.split(self.text[:offset])
        return Position(len(lines) - 1, self.width(lines[-1]))

    def clamped(self, position: AnyPosition) -> Position:
        offset = self.offset(position)
        if position.line >= len(self._line_starts):
            return self.position(offset)
        before = self.text[self._line_starts[position.line] : offset]
        return Position(position.line, self.width(before))

    def width(self, text: str) -> int:
        return len(text.encode(self._codec, "surrogatepass")) // self._unit

    def edited_lines(self) -> frozenset[int]:
        lines: set[int] = set()
        for start, end in self._spots:
            first = self.text.count("\n", 0, start)
            lines.update(
                range(first, first + self.text.count("\n", start, max(start, end - 1)) + 1)
            )
        return frozenset(lines)

    def replace(self, start: AnyPosition, end: AnyPosition, text: str) -> Edit:
        first, last = sorted((self.offset(start), self.offset(end)))
        return self.apply(Edit(first, self.text[first:last], well_formed(text)))

    def replace_all(self, text: str) -> Edit:
        """For a client that sends the whole text: the edit is the part that differs."""
        text = well_formed(text)
        start = shared_length(self.text, text)
        old = self.text[start:]
        new = text[start:]
        n_kept = shared_length(old[::-1], new[::-1])
        return self.apply(Edit(start, old[: len(old) - n_kept], new[: len(new) - n_kept]))

    def apply(self, edit: Edit) -> Edit:
        after = self.text[edit.start + len(edit.removed) :]
        self.text = self.text[: edit.start] + edit.inserted + after
        # The edit's own line goes too, as it may have joined a CR with an LF.
        del self._line_starts[max(1, bisect_left(self._line_starts, edit.start)) :]
        self._move_spots(edit)
        return edit

    def _move_spots(self, edit: Edit) -> None:
        growth = len(edit.inserted) - len(edit.removed)
        start, end = edit.start, edit.start + len(edit.inserted)
        spots = list(self._spots)
        self._spots.clear()
        for first, last in spots:
            if last < edit.start:
                self._spots.append((first, last))
            elif first > edit.start + len(edit.removed):
                self._spots.append((first + growth, last + growth))
            else:
                start, end = min(start, first), max(end, last + growth)
        if 0 < edit.size <= _SPOT_CHARS:
            self._spots.append((start, end))
