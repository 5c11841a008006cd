"""Finding, splitting and writing the lists in round brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from completion.next_edit.tokens import CLOSERS, OPENERS, indent_at
from indexers.languages.dialect import Dialect
from indexers.syntax.lexer import Lexer

_MAX_CHARS = 3000
# Type arguments are skipped whole, for their commas.
_PIECE = re.compile(r"(?<=\w)<(?:[\w\s,.:&'?\[\]|]|<[^<>()]*+>)*+>|[()\[\]{},]")
TYPE_ARGUMENTS = r"(?:<(?:[^<>()]|<[^<>()]*+>)*+>|\[[^\[\]()]*+\])?"
_NAME_BEFORE = re.compile(rf"(?<!\w)(\w++)!?{TYPE_ARGUMENTS}\Z")


@dataclass(frozen=True, slots=True)
class ArgumentList:
    # Just inside the brackets.
    start: int
    end: int
    items: list[str]
    lead: str
    separator: str
    # With any trailing comma.
    tail: str

    def written(self, items: list[str]) -> str:
        return self.lead + self.separator.join(items) + self.tail if items else ""


def list_at(dialect: Dialect, text: str, opener: int) -> ArgumentList | None:
    """None if it is never closed, or has comments that a rewrite would misplace."""
    start = opener + 1
    cuts = [opener]
    depth = 0
    for offset, piece in _pieces(dialect, text[start : start + _MAX_CHARS]):
        if piece in OPENERS:
            depth += 1
        elif piece in CLOSERS and depth:
            depth -= 1
        elif depth == 0 and piece in "#]}":
            return None
        elif depth == 0 and piece in ",)":
            cuts.append(start + offset)
            if piece == ")":
                return _split(text, cuts)
    return None


def name_and_opener_around(text: str, offset: int) -> tuple[re.Match[str], int] | None:
    """Of the innermost round bracket that is open there."""
    depth = 0
    for at in range(offset - 1, -1, -1):
        if text[at] == ")":
            depth += 1
        elif text[at] == "(" and depth:
            depth -= 1
        elif text[at] == "(":
            name = _NAME_BEFORE.search(text, max(0, at - 200), at)
            return (name, at) if name else None
    return None


def _pieces(dialect: Dialect, text: str) -> Iterator[tuple[int, str]]:
    """The brackets and commas of the code, and a `#` for each comment that ends a line."""
    lexer = Lexer(dialect)
    start = 0
    for line in text.split("\n"):
        lexer.read(line)
        yield from ((start + e.start(), e[0]) for e in _PIECE.finditer(lexer.masked(line)))
        start += len(line) + 1
        if lexer.commented:
            yield start, "#"


def _split(text: str, cuts: list[int]) -> ArgumentList:
    start, end = cuts[0] + 1, cuts[-1]
    raw = [text[first + 1 : last] for first, last in pairwise(cuts)]
    items = [each.strip() for each in raw if each.strip()]
    inside = text[start:end]
    lead = inside[: len(inside) - len(inside.lstrip())] if items else ""
    tail = inside[len(inside.rstrip().removesuffix(",").rstrip()) :] if items else ""
    if len(items) > 1:
        separator = "," + raw[1][: len(raw[1]) - len(raw[1].lstrip())]
    elif "\n" in lead:
        separator = ",\n" + indent_at(text, start + len(lead))
    else:
        separator = ", "
    return ArgumentList(start, end, items, lead, separator, tail)
