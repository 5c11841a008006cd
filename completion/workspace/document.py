"""A file as an editor holds it, and where it was last edited. Nothing here reads the disk."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from completion.base.background import stop_if_cancelled
from completion.base.text import shared_length, well_formed
from completion.workspace.rope import LINE_END, Encoding, Rope, rope_of

_ENCODINGS = {
    "utf-8": Encoding("utf-8", 1),
    "utf-16": Encoding("utf-16-le", 2),
    "utf-32": Encoding("utf-32-le", 4),
}
_SPOTS_KEPT = 8
# A larger edit is a paste, a formatter or a reload, and shows nothing of the user's attention.
_SPOT_CHARS = 1000
# The spans of the latest edits, the latest last. Edits that touch are one spot.
Spots = list[tuple[int, int]]


class Position(NamedTuple):
    line: int
    # In the units of the document's encoding.
    character: int


class AnyPosition(Protocol):
    @property
    def line(self) -> int: ...
    @property
    def character(self) -> int: ...


class AnyRange(Protocol):
    @property
    def start(self) -> AnyPosition: ...
    @property
    def end(self) -> AnyPosition: ...


@dataclass(frozen=True, slots=True)
class Edit:
    # An offset into the text as it was.
    start: int
    removed: str
    inserted: str

    @property
    def end(self) -> int:
        return self.start + len(self.removed)

    @property
    def size(self) -> int:
        return len(self.removed) + len(self.inserted)


@dataclass(frozen=True, slots=True)
class DocumentUpdate:
    """A document's next state, and the edits that lead to it."""

    edits: list[Edit]
    text: str
    rope: Rope
    spots: Spots


class Document:
    def __init__(self, text: str, language: str, version: int, encoding: str) -> None:
        self.text = well_formed(text)
        self.language = language
        self.version = version
        self._encoding = _ENCODINGS[encoding]
        self._spots: Spots = []

    @cached_property
    def _rope(self) -> Rope:
        return rope_of(self.text, self._encoding)

    def offset(self, position: AnyPosition) -> int:
        """A position past the end of its line, or inside a character, moves back."""
        return _offset(self._rope, position)

    def position(self, offset: int) -> Position:
        lines = LINE_END.split(self.text[:offset])
        return Position(len(lines) - 1, self.width(lines[-1]))

    def clamped(self, position: AnyPosition) -> Position:
        line = min(position.line, self._rope.n_line_ends)
        before = self.text[self.offset(Position(line, 0)) : self.offset(position)]
        return Position(line, self.width(before))

    def line_around(self, position: AnyPosition) -> tuple[str, str]:
        """The text of a position's line before it and after it, without the line's end."""
        offset = self.offset(position)
        line_end = LINE_END.search(self.text, offset)
        start = self.offset(Position(self.clamped(position).line, 0))
        return self.text[start:offset], self.text[offset : line_end.start() if line_end else None]

    def width(self, text: str) -> int:
        return self._encoding.width(text)

    def edited_lines(self) -> frozenset[int]:
        lines: set[int] = set()
        for start, end in self._spots:
            first = self.text.count("\n", 0, start)
            lines.update(
                range(first, first + self.text.count("\n", start, max(start, end - 1)) + 1)
            )
        return frozenset(lines)

    def prepare(self, changes: Iterable[tuple[AnyRange | None, str]]) -> DocumentUpdate:
        """Works out the result of replacing each range in turn. No range means the whole text.

        The document stays as it is until `commit`, so this may run in a thread.
        """
        rope, spots = self._rope, self._spots
        edits = []
        for span, text in changes:
            stop_if_cancelled()
            if span is None:
                edit = edit_between(rope.slice(0, rope.n_chars), well_formed(text))
            else:
                start, end = sorted((_offset(rope, span.start), _offset(rope, span.end)))
                edit = Edit(start, rope.slice(start, end), well_formed(text))
            rope = rope.replaced(edit.start, edit.end, edit.inserted)
            spots = _spots_after(edit, spots)
            edits.append(edit)
        # For a single key, splicing is quicker than joining every leaf.
        text = self._text_after(edits[0]) if len(edits) == 1 else rope.slice(0, rope.n_chars)
        return DocumentUpdate(edits, text, rope, spots)

    def commit(self, update: DocumentUpdate) -> None:
        self.text = update.text
        self._rope = update.rope
        self._spots = update.spots

    def apply(self, edit: Edit) -> Edit:
        """Makes one edit whose offset is known."""
        rope = self._rope.replaced(edit.start, edit.end, edit.inserted)
        self.commit(
            DocumentUpdate([edit], self._text_after(edit), rope, _spots_after(edit, self._spots))
        )
        return edit

    def _text_after(self, edit: Edit) -> str:
        return self.text[: edit.start] + edit.inserted + self.text[edit.end :]


def edit_between(before: str, after: str) -> Edit:
    """The edit that replaces everything from the first difference to the last."""
    start = shared_length(before, after)
    n_kept = shared_length(before[start:][::-1], after[start:][::-1])
    return Edit(start, before[start : len(before) - n_kept], after[start : len(after) - n_kept])


def _offset(rope: Rope, position: AnyPosition) -> int:
    line = position.line
    if line > rope.n_line_ends:
        return rope.n_chars
    start = rope.line_end(line - 1)[1] if line else 0
    if position.character == 0:
        return start
    end = rope.line_end(line)[0] if line < rope.n_line_ends else rope.n_chars
    return min(end, rope.offset_after(rope.units_before(start) + position.character))


def _spots_after(edit: Edit, spots: Spots) -> Spots:
    growth = len(edit.inserted) - len(edit.removed)
    start, end = edit.start, edit.start + len(edit.inserted)
    edit_end = edit.end
    moved = []
    for first, last in spots:
        if last < edit.start:
            moved.append((first, last))
        elif first > edit_end:
            moved.append((first + growth, last + growth))
        else:
            start, end = min(start, first), max(end, last + growth)
    if 0 < edit.size <= _SPOT_CHARS:
        moved.append((start, end))
    return moved[-_SPOTS_KEPT:]
