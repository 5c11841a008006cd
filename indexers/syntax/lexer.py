"""Tracks open brackets, strings and comments line by line, in text that is still being written.

A grammar and Pygments both know a literal by its end, so they misread one that is still open, and
asking either for every token would cost too much. Finished text is for `literals` to judge.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from indexers.languages.dialect import Dialect, Literal
from indexers.syntax.indentation import indent_of, margin

_CLOSER_OF = {"(": ")", "[": "]", "{": "}"}
_PIECE_CHARS = 2000
_CONTINUATIONS = ("extends ", "implements ", "throws ", "where ", "&& ", "|| ", ": ")


class Opener(NamedTuple):
    """A bracket, string or block comment that has not been closed yet."""

    closer: str
    row: int
    """Counted from the cursor's line, which is 0."""
    column: int
    indent: int
    """The indentation of the statement that opened it."""
    literal: Literal | None = None
    flat: bool = False
    """Whether its body is customarily not indented, like a namespace's."""


class Closer(NamedTuple):
    row: int
    column: int
    indent: int
    leads: bool
    """Whether it is the first thing on its line."""
    contradicts: bool
    """Whether a different bracket was open, as opposed to none that is known."""


@dataclass(slots=True)
class Lexer:
    dialect: Dialect
    stack: list[Opener] = field(default_factory=list)
    row: int = 0
    """The row of the next line to be read."""
    abandoned: list[Opener] = field(default_factory=list)
    """Openers that can no longer be closed, such as a quote at the end of its line."""
    strays: list[Closer] = field(default_factory=list)
    code: str = ""
    """The last line read, without its trailing comment and whitespace."""
    indent: int = 0
    """The indentation of the statement that the last line belongs to."""
    commented: bool = False
    """Whether the last line ended in a line comment."""
    hidden: list[tuple[int, int]] = field(default_factory=list)
    """The spans of the last line that are not code."""

    def fork(self) -> "Lexer":
        """A lexer that goes on from here, with no faults on record."""
        return Lexer(self.dialect, self.stack.copy(), self.row, indent=self.indent)

    @property
    def literal(self) -> Literal | None:
        """The string or block comment that is open, if any."""
        return self.stack[-1].literal if self.stack else None

    def read(self, line: str) -> None:
        self.read_unfinished(line)
        if self.stack and not line.endswith("\\"):
            while (literal := self.literal) and not literal.multiline:
                self.abandoned.append(self.stack.pop())
        self.row += 1

    def read_unfinished(self, line: str) -> None:
        """Reads the start of a line, leaving its strings open."""
        indent = indent_of(line)
        self.commented = False
        self.hidden = hidden = []
        continues = indent > self.indent and line.lstrip().startswith(_CONTINUATIONS)
        self.indent = self.indent if continues else indent
        stack = self.stack
        search = self.dialect.tokens.search
        position = 0
        end = len(line)
        while position < end:
            if stack and (literal := stack[-1].literal):
                start, position = position, self._read_literal(literal, line, position)
                hidden.append((start, position))
            elif (token := search(line, position)) is None:
                break
            elif (kind := token.lastgroup) == "comment":
                self.commented = True
                hidden.append((token.start(), end))
                end = token.start()
                break
            else:
                position = token.end()
                if kind == "open":
                    flat = token[0] == "{" and line.startswith(("namespace", 'extern "'))
                    closer = _CLOSER_OF[token[0]]
                    stack.append(Opener(closer, self.row, position - 1, self.indent, None, flat))
                elif kind == "close":
                    self._close(line, position - 1)
                else:
                    hidden.append(token.span())
                    if kind != "atom":
                        self._open_literal(token, line)
        self.code = line[:end].rstrip()

    def masked(self, line: str) -> str:
        """The last line read, with `"` for each character that is not code."""
        characters = list(line)
        for start, end in self.hidden:
            characters[start:end] = '"' * (end - start)
        return "".join(characters)

    def _close(self, line: str, column: int) -> None:
        stack = self.stack
        closer = line[column]
        if closer == "}" and any(opener.closer == "}" for opener in stack):
            while stack[-1].closer != "}":
                self.abandoned.append(stack.pop())
        if stack and stack[-1].closer == closer:
            opener = stack.pop()
            if opener.row < self.row:
                self.indent = min(self.indent, opener.indent)
        elif not (closer == ")" and self.dialect.has_case_patterns and "(" not in line[:column]):
            leads = column == len(margin(line))
            self.strays.append(Closer(self.row, column, indent_of(line), leads, bool(stack)))

    def _open_literal(self, token: re.Match[str], line: str) -> None:
        index = int((token.lastgroup or "").removeprefix("literal"))
        literal = self.dialect.literals[index]
        closer = literal.closer % token[f"tag{index}"] if "%s" in literal.closer else literal.closer
        if closer.startswith("\n"):
            # A heredoc starts on the next line; the brackets after its tag close before it does.
            for column in range(token.end(), len(line)):
                if self.stack and self.stack[-1].closer == line[column]:
                    self.stack.pop()
        self.stack.append(Opener(closer, self.row, token.start(), self.indent, literal))

    def _read_literal(self, literal: Literal, line: str, position: int) -> int:
        opener = self.stack[-1]
        pattern = _literal_tokens(opener.closer, literal)
        for token in pattern.finditer(line, position):
            if token.lastgroup == "end":
                self.indent = min(self.indent, self.stack.pop().indent)
                return token.end()
            if token.lastgroup == "code":
                closer = _CLOSER_OF[token[0][-1]]
                self.stack.append(Opener(closer, self.row, token.end() - 1, self.indent))
                return token.end()
            if token.lastgroup == "inner":
                self.stack.append(opener._replace(row=self.row, column=token.start()))
                return token.end()
        return len(line)


def code_only(dialect: Dialect, text: str) -> str:
    """The text, which starts in code, with `"` for each character of its strings and comments."""
    lexer = Lexer(dialect)
    lines = []
    for line in text.split("\n"):
        lexer.read(line)
        lines.append(lexer.masked(line))
    return "\n".join(lines)


def closers_after(dialect: Dialect, text: str) -> list[str]:
    """What would close all that the text leaves open, the innermost first."""
    lexer = Lexer(dialect)
    for line in text.split("\n"):
        lexer.read(line)
    return [opener.closer for opener in reversed(lexer.stack)]


@lru_cache(maxsize=4)
def literals_open_after(dialect: Dialect, lines: str) -> tuple[Opener, ...]:
    """The string or comment that these whole lines end in, with whatever is open inside it."""
    opened: tuple[Opener, ...] = ()
    start = 0
    while start < len(lines):
        end = lines.find("\n", start + _PIECE_CHARS) + 1 or len(lines)
        opened = _literals_open_after_piece(dialect, opened, lines[start:end])
        start = end
    return opened


@lru_cache(maxsize=128)
def _literals_open_after_piece(
    dialect: Dialect, opened: tuple[Opener, ...], lines: str
) -> tuple[Opener, ...]:
    """Typing changes only the last piece, so the others are read once."""
    lexer = Lexer(dialect, list(opened))
    for line in lines.removesuffix("\n").split("\n"):
        lexer.read(line)
    inside = dropwhile(lambda opener: opener.literal is None, lexer.stack)
    return tuple(opener._replace(row=0, column=0, indent=0) for opener in inside)


@lru_cache(maxsize=64)
def _literal_tokens(closer: str, literal: Literal) -> re.Pattern[str]:
    end = rf"^\s*{closer[1:]}\b" if closer.startswith("\n") else re.escape(closer)
    parts = [f"(?P<end>{end})"]
    if literal.interpolation:
        parts.append(f"(?P<code>{re.escape(literal.interpolation)})")
    if literal.nests:
        parts.append(f"(?P<inner>{literal.opening})")
    if literal.escape:
        parts.append(f"{re.escape(literal.escape)}.")
    elif closer == '"':
        parts.insert(0, '""')
    return re.compile("|".join(parts))
