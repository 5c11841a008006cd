"""Cutting a file into passages: its definitions, its sections, and the text between them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from indexers.languages import language_of
from indexers.outline import Span, outline_of

_MAX_LINES = 30
_MAX_CHARS = 2400
_PROSE = re.compile(r"(?i)\.(?:md|mdx|markdown|rst|adoc|txt|[1-8])$")
_HEADING = re.compile(r"(?:#{1,6}|={1,6}) +(\S.*)")
_UNDERLINE = re.compile(r"([=~^*-])\1{2,}\s*")
_FENCE = re.compile(r"\s*```")
_ABOVE_A_DEFINITION = re.compile(r"\s*(?:#|//|/\*|\*|@|--|\[\w)")
_CLOSER = re.compile(r"\s*(?:[)\]}]|</|end\b|else\b|elif\b|except\b|catch\b|finally\b)")
_PREAMBLE = re.compile(
    r"\s*(?:import\b|from \S+ import\b|package\b|use [\w:\\]|using [\w.]+;|#include)"
)
_LICENCE = re.compile(r"(?i)copyright\b|licensed under|spdx-license")


class Passage(NamedTuple):
    """Lines are counted from 0, and `end` is the one after the last."""

    start: int
    end: int
    # Of the definition, as `Owner.member`, or the section's heading. Empty between them.
    name: str
    # The lines of the whole definition or section, of which a long one has several passages.
    whole_start: int
    whole_end: int


class _Region(NamedTuple):
    start: int
    end: int
    name: str


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def passages_of(path: str, text: str) -> list[Passage]:
    """In order, and without overlap. Licence notices and imports are in none."""
    lines = text.split("\n")
    regions = _sections(lines) if is_prose(path) else _definitions(path, text, lines)
    passages = []
    for region in regions:
        whole = _trimmed(lines, region.start, region.end)
        for start, end in _parts(lines, *whole):
            start, end = _trimmed(lines, start, end)
            if any(char.isalpha() for line in lines[start:end] for char in line):
                around = whole if region.name else (start, end)
                passages.append(Passage(start, end, region.name, *around))
    return passages


def _sections(lines: list[str]) -> Iterator[_Region]:
    start, name = 0, ""
    in_code = False
    for number, line in enumerate(lines):
        is_underlined = number + 1 < len(lines) and _UNDERLINE.fullmatch(lines[number + 1])
        if _FENCE.match(line):
            in_code = not in_code
        elif not in_code and ((found := _HEADING.match(line)) or (is_underlined and line.strip())):
            yield _Region(start, number, name)
            start, name = number, (found[1] if found else line).strip()[:120]
    yield _Region(start, len(lines), name)


def _definitions(path: str, text: str, lines: list[str]) -> Iterator[_Region]:
    """Each line belongs to the outermost function around it, or else to the innermost type."""
    blocks = outline_of(path, text, language_of(path)).blocks
    owners: list[Span | None] = [None] * len(lines)
    for block in sorted(blocks, key=lambda each: (each.first_line, -each.last_line)):
        outer = owners[block.first_line]
        if outer and outer.definition.kind == "function":
            continue
        start = block.first_line
        while start and owners[start - 1] is outer and _ABOVE_A_DEFINITION.match(lines[start - 1]):
            start -= 1
        end = min(block.last_line + 1, len(lines))
        owners[start:end] = [block] * (end - start)
    start = _end_of_preamble(lines, owners)
    for number in range(start + 1, len(lines) + 1):
        if number == len(lines) or owners[number] is not owners[start]:
            yield _Region(start, number, _name_of(owners[start]))
            start = number


def _name_of(block: Span | None) -> str:
    names = (block.definition.owner, block.definition.name) if block else ()
    return ".".join(filter(None, names))


def _end_of_preamble(lines: list[str], owners: list[Span | None]) -> int:
    """The first line after a licence notice and the imports that follow it."""
    start = 0
    while start < len(lines) and not owners[start] and _ABOVE_A_DEFINITION.match(lines[start]):
        start += 1
    if not _LICENCE.search("\n".join(lines[:start])):
        start = 0
    while start < len(lines) and (not lines[start].strip() or _PREAMBLE.match(lines[start])):
        if lines[start].rstrip().endswith(("(", "{")):
            while start + 1 < len(lines) and not _CLOSER.match(lines[start]):
                start += 1
        start += 1
    return start


def _trimmed(lines: list[str], start: int, end: int) -> tuple[int, int]:
    while start < end and not lines[start].strip():
        start += 1
    while start < end and not lines[end - 1].strip():
        end -= 1
    return start, end


def _parts(lines: list[str], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Long text is cut where a paragraph or a statement begins, as far out as can be."""
    while start < end:
        stop, n_chars = start + 1, len(lines[start])
        while stop < min(end, start + _MAX_LINES) and n_chars + len(lines[stop]) < _MAX_CHARS:
            n_chars += len(lines[stop])
            stop += 1
        if stop < end:
            least = max((stop - start) // 3, 1)
            places = range(start + least, max(min(stop, end - least), start + least) + 1)
            stop = min(reversed(places), key=lambda place: _cost_of_cut(lines, place))
        yield start, stop
        start = stop


def _cost_of_cut(lines: list[str], place: int) -> int:
    """Of a cut above that line."""
    line, above = lines[place].expandtabs(4), lines[place - 1]
    if not line.strip() or _CLOSER.match(line):
        return 1000
    depth = len(line) - len(line.lstrip())
    if not above.strip():
        return depth
    return depth + (12 if _ABOVE_A_DEFINITION.match(above) else 6)
