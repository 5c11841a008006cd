"""Merging a block of code from an answer into the open file. It needs no model."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from completion.base.errors import BadRequest
from completion.base.text import with_lf
from completion.chat.editing.indentation import indented_like, without_margin
from completion.chat.focus import Focus
from indexers import language_of
from indexers.files.secrets import adds_mask
from indexers.outline import Span, outline_of

# What a model writes in place of lines that stay as they are.
_ELISION = re.compile(
    r"""(?ix)\s* (?:\#|//|\{?/\*|<!--|--) \s*
        (?: (?:\.\.\.|…).* | \(?(?:the\ )?(?:rest\ of|existing|remaining|other|previous)\b.*
            (?:\.\.\.|…|unchanged|the\ same|as\ before).* )"""
)
_LEAD_IN = re.compile(r"\s*(?:#(?!include)|//|/\*|\*|@|--|\[\w)")
_GOES_ON = re.compile(r"\s*(?:[)\]{}]|(?:end|else|elif|except|catch|finally|where)\b)")
_IMPORT = re.compile(r"\s*(?:import\b|from \S+ import\b|use \S|using [\w.]+;|#include\b|package\b)")
_STATEMENT = re.compile(r"\s*(?:if|for|while|with|return|switch|match|await|try|do|new)\b")
# A line with fewer characters is in too many places to tell where a block belongs.
_LEAST_ANCHOR_CHARS = 8
_MAX_STARTS = 20


class _Change(NamedTuple):
    """Of the file's lines, counted from 0. `end` is the one after the last."""

    start: int
    end: int
    lines: list[str]


def merged(code: str, focus: Focus) -> tuple[int, int, str]:
    """The offsets of the text to replace, and its replacement.

    A definition replaces its namesake. Other code replaces the selection, or else the lines that
    it repeats, or else goes in at the cursor.
    """
    code = without_margin(with_lf(code)).strip("\n").rstrip()
    if not code:
        raise BadRequest("The block is empty.")
    if adds_mask(code, focus.text):
        raise BadRequest("The block has a mask in place of a credential. Copy it by hand.")
    file = _File(focus)
    lines = list(file.lines)
    for start, end, new in reversed(file.changes_for(code.split("\n"))):
        lines[start:end] = new
    return _as_edit(file.lines, lines, focus)


class _File:
    def __init__(self, focus: Focus) -> None:
        self._focus = focus
        self._text = "".join(focus.parts)
        self.lines = self._text.split("\n")
        language = language_of(focus.location, focus.language)
        self._blocks = outline_of("", self._text, language).blocks
        above, selected, _ = focus.whole_lines().parts
        self._squeezed = _squeezed(self.lines)
        self._cursor = above.count("\n")
        self._n_selected = selected.count("\n") + 1 if focus.parts[1].strip() else 0

    def changes_for(self, code: list[str]) -> list[_Change]:
        """In order, and without overlap."""
        changes = self._by_name(code, self._blocks) or [self._by_place(code)]
        return sorted(changes, key=lambda change: change[:2])

    def _by_name(self, code: list[str], blocks: list[Span]) -> list[_Change]:
        """Empty if the code defines none of the blocks."""
        units = list(_units(code))
        namesakes: list[Span | None] = []
        for unit in units:
            namesakes.append(found := self._namesake(unit, blocks))
            if found:
                blocks = [block for block in blocks if not _overlap(block, found)]
        if not any(namesakes):
            return []
        changes = []
        neighbour = next(filter(None, namesakes))
        place = self._start_of(neighbour)
        for unit, block in zip(units, namesakes, strict=True):
            if block:
                changes += self._replacement(unit, block)
                neighbour, place = block, block.last_line + 1
            elif not (self._has(unit) or all(map(_ELISION.match, unit))):
                changes.append(self._addition(unit, place, neighbour))
        return changes

    def _namesake(self, unit: list[str], blocks: list[Span]) -> Span | None:
        """Of several, the one with the likest header, and then the nearest to the cursor."""
        header = _header_of(unit)

        def merit(block: Span) -> tuple[float, int]:
            likeness = SequenceMatcher(None, self.lines[block.definition.line].strip(), header)
            distance = max(block.first_line - self._cursor, self._cursor - block.last_line, 0)
            return round(likeness.ratio(), 1), -distance

        alike = [
            block
            for block in blocks
            if block.definition.name in header
            and _declares(header, self.lines[block.definition.line], block.definition.name)
        ]
        return max(alike, key=merit, default=None)

    def _replacement(self, unit: list[str], block: Span) -> list[_Change]:
        """An answer shows a type with only the members that change, so the others stay."""
        members = [each for each in self._blocks if each != block and _overlap(each, block)]
        members = [each for each in members if each.first_line > block.definition.line]
        if block.definition.kind != "function" and members:
            body = without_margin("\n".join(_body_of(unit))).split("\n")
            changes = self._by_name(body, members)
            last = max(members, key=lambda each: (each.last_line, -each.first_line))
            if not changes:
                new = [each for each in _units(body) if not all(map(_ELISION.match, each))]
                changes = [
                    self._addition(each, last.last_line + 1, last)
                    for each in new
                    if not self._has(each)
                ]
            return [*self._new_header(unit, block), *changes]
        start = self._start_of(block) if _LEAD_IN.match(unit[0]) else block.definition.line
        return [self._change(start, block.last_line + 1, unit)]

    def _new_header(self, unit: list[str], block: Span) -> list[_Change]:
        line, header = block.definition.line, _header_of(unit)
        is_whole = header[-1:] == self.lines[line].rstrip()[-1:]
        return [self._change(line, line + 1, [header])] if is_whole else []

    def _addition(self, unit: list[str], place: int, neighbour: Span) -> _Change:
        if _IMPORT.match(unit[0]):
            place = self._end_of_imports()
            return _Change(place, place, unit)
        lines = self._indented(unit, self.lines[neighbour.definition.line])
        is_after = place > neighbour.last_line
        return _Change(place, place, ["", *lines] if is_after else [*lines, ""])

    def _by_place(self, code: list[str]) -> _Change:
        if self._n_selected:
            return self._change(self._cursor, self._cursor + self._n_selected, code)
        if span := self._repeated_span(code):
            return self._change(*span, code)
        code = [line for line in code if not _ELISION.match(line)]
        line = self.lines[self._cursor]
        # It takes an empty line's place, and goes below any other.
        start = self._cursor + bool(line.strip())
        above = next((each for each in self.lines[:start][::-1] if each.strip()), "")
        below = next((each for each in self.lines[start:] if each.strip()), "")
        opens = above.rstrip().endswith((":", "{", "(", "["))
        if opens and _depth(below) <= _depth(above):
            below = above[: _depth(above)] + ("\t" if "\n\t" in self._text else "    ")
        is_at_end = not below and not line
        beside = line if line.isspace() or is_at_end else below if opens else above
        return _Change(start, self._cursor + (not is_at_end), self._indented(code, beside))

    def _repeated_span(self, code: list[str]) -> tuple[int, int] | None:
        """The lines that the code rewrites, if it begins and ends as they do."""
        written = [line.strip() for line in code if line.strip() and not _ELISION.match(line)]
        present = [line.strip() for line in self.lines]
        if len(written) < 2 or len(written[0]) + len(written[-1]) < _LEAST_ANCHOR_CHARS:
            return None
        reach = len(present) if any(map(_ELISION.match, code)) else 2 * len(code)
        starts = [at for at, line in enumerate(present) if line == written[0]]
        step = _depth(code[-1]) - _depth(code[0])
        # The last line may be a closer that the code has several times.
        n_wanted = written[1:].count(written[-1])
        for start in sorted(starts, key=lambda start: abs(start - self._cursor))[:_MAX_STARTS]:
            n_alike = 0
            for last in range(start + 1, min(start + reach, len(present))):
                is_level = (_depth(self.lines[last]) > _depth(self.lines[start])) == (step > 0)
                n_alike += present[last] == written[-1]
                if present[last] == written[-1] and is_level and n_alike >= n_wanted:
                    return start, last + 1
        return None

    def _change(self, start: int, end: int, code: list[str]) -> _Change:
        old = self.lines[start:end]
        return _Change(start, end, _with_elided(old, self._indented(code, "\n".join(old))))

    def _indented(self, code: list[str], beside: str) -> list[str]:
        return indented_like("\n".join(code), beside, self._text).split("\n")

    def _start_of(self, block: Span) -> int:
        """With the comments and decorators above it."""
        start = block.first_line
        while start and _LEAD_IN.match(self.lines[start - 1]):
            start -= 1
        return start

    def _end_of_imports(self) -> int:
        """After the last that is at the margin and on one line, or else before the code."""
        found = [
            number
            for number, line in enumerate(self.lines)
            if _IMPORT.match(line) and not _depth(line) and line.rstrip()[-1] not in "({"
        ]
        first = min(map(self._start_of, self._blocks))
        return found[-1] + 1 if found else first

    def _has(self, unit: list[str]) -> bool:
        return _squeezed(unit) in self._squeezed


def _squeezed(lines: list[str]) -> str:
    """Without indentation and blank lines."""
    return "".join(f"\n{line.strip()}" for line in lines if line.strip()) + "\n"


def _units(code: list[str]) -> Iterator[list[str]]:
    """Each definition or statement at the margin, with the comments and decorators above it."""
    starts = [0]
    has_code = in_string = False
    for number, line in enumerate(code):
        if has_code and line[:1].strip() and not _GOES_ON.match(line) and not in_string:
            starts.append(number)
            has_code = False
        has_code |= bool(_ELISION.match(line) or (line.strip() and not _LEAD_IN.match(line)))
        in_string ^= bool(line.count('"""') % 2)
    for start, end in pairwise([*starts, len(code)]):
        if (unit := "\n".join(code[start:end]).strip("\n")).strip():
            yield unit.split("\n")


def _header_of(unit: list[str]) -> str:
    return next(
        (line.strip() for line in unit if line[:1].strip() and not _LEAD_IN.match(line)), ""
    )


def _body_of(unit: list[str]) -> list[str]:
    first = next(at for at, line in enumerate(unit) if line.strip() == _header_of(unit))
    return [line for line in unit[first + 1 :] if not line[:1].strip()]


def _declares(header: str, original: str, name: str) -> bool:
    """Whether a line declares the name as the original does, and does not just use it."""
    pattern = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
    ours, theirs = pattern.search(header), pattern.search(original)
    if not (ours and theirs) or _STATEMENT.match(header):
        return False
    before, was_before = header[: ours.start()], original[: theirs.start()]
    if any(sign in before and sign not in was_before for sign in "=(."):
        return False
    is_statement = header.endswith(";") or (header.endswith(")") and not before)
    if is_statement and header[-1] != original.rstrip()[-1]:
        return False
    return bool(before.strip()) == bool(was_before.strip()) or header.endswith("{")


def _with_elided(old: list[str], new: list[str]) -> list[str]:
    """The new lines, with the old ones that each elision among them stands for."""
    if not any(map(_ELISION.match, new)):
        return new
    matcher = SequenceMatcher(None, [each.strip() for each in old], [each.strip() for each in new])
    lines: list[str] = []
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        left_out, written = old[old_start:old_end], new[start:end]
        # An edited line beside an elision is not one of those that it stands for.
        for edge in (0, -1):
            if left_out and written and _is_edit_of(left_out[edge], written[edge]):
                del left_out[edge]
        for line in written:
            if tag != "equal" and _ELISION.match(line):
                lines, left_out = lines + left_out, []
            else:
                lines.append(line)
    return lines


def _is_edit_of(old: str, new: str) -> bool:
    return not _ELISION.match(new) and SequenceMatcher(None, old.strip(), new.strip()).ratio() > 0.7


def _overlap(block: Span, other: Span) -> bool:
    return block.first_line <= other.last_line and other.first_line <= block.last_line


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _as_edit(old: list[str], new: list[str], focus: Focus) -> tuple[int, int, str]:
    """Of whole lines, from the first that differs to the last, and of one line at least."""
    first, n_after = 0, 0
    most = min(len(old), len(new)) - 1
    while first < most and old[first] == new[first]:
        first += 1
    while first + n_after < most and old[-1 - n_after] == new[-1 - n_after]:
        n_after += 1
    starts = [0, *(found.end() for found in re.finditer(r"\r\n|\n|\r", focus.text))]
    last = len(old) - 1 - n_after
    text = focus.line_ending.join(new[first : len(new) - n_after])
    return starts[first], starts[last] + len(old[last]), text
