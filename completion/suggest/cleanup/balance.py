"""Measures how well a suggestion's brackets and quotes fit the text on both sides of it."""

import re
from dataclasses import dataclass
from functools import lru_cache

from completion.suggest.cleanup.lines import is_clause, is_closing, is_label
from completion.suggest.cleanup.surroundings import Surroundings
from indexers.languages.dialect import Dialect
from indexers.syntax.indentation import indent_of
from indexers.syntax.lexer import Closer, Lexer, Opener

_OPENER_OF = {")": "(", "]": "[", "}": "{", ">": "<"}
_NOT_ANGLE_BRACKETS = re.compile(r"[-=]>|\s[<>]+=?\s")


@dataclass(frozen=True, slots=True)
class Fit:
    unclosed: tuple[Opener, ...]
    extra: int
    """Closers that close nothing."""

    @property
    def faults(self) -> int:
        return len(self.unclosed) + self.extra


class Balance:
    """Counts are only comparable with each other: the view may start and end mid-syntax."""

    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._fits_below: dict[tuple[Opener, ...], Fit] = {}

    def faults(self, text: str, replaces: int = 0) -> int:
        """The faults in the document once `text` is accepted."""
        around = self._around
        rest = around.rest[replaces:]
        lexer = around.lex(text + rest)
        faults = self.fit(lexer).faults + self._unlexed_faults(text + rest)
        # A quote that is left over would pair up with the next one below, and so seem closed.
        faults += bool(rest.strip() and lexer.literal and around.is_new(lexer.stack[-1]))
        if text and rest.strip() and not around.cursor.commented:
            swallows_rest = around.lex(text).commented and not around.lex(rest).commented
            faults += swallows_rest
        return faults

    def fit(self, lexer: Lexer) -> Fit:
        """How what `lexer` has read fits the lines below the cursor."""
        key = tuple(lexer.stack)
        if key not in self._fits_below:
            self._fits_below[key] = self._fit_below(lexer)
        below = self._fits_below[key]
        extra = sum(map(self._is_extra, lexer.strays))
        return Fit((*lexer.abandoned, *below.unclosed), extra + below.extra)

    def _fit_below(self, above: Lexer) -> Fit:
        first_row = above.row
        state = above.dialect, tuple(above.stack), above.row, above.indent
        lexer, extra = _read_below(*state, tuple(self._around.below))
        is_last = not any(line.strip() for line in self._around.below)
        left_open = [
            opener
            for opener in lexer.stack
            if opener.row < first_row
            and (is_last or (opener.literal is not None and self._around.is_new(opener)))
        ]
        unclosed = [opener for opener in lexer.abandoned if opener.row < first_row]
        return Fit((*unclosed, *left_open), extra + sum(map(self._is_extra, lexer.strays)))

    def _is_extra(self, closer: Closer) -> bool:
        """Whether its opener, if it had one, would be in view."""
        lowest = self._around.lowest_indent
        return closer.contradicts or lowest == 0 or closer.indent + closer.leads > lowest

    def _unlexed_faults(self, text: str) -> int:
        """Editors also auto-close what the lexer ignores: angle brackets, and pairs inside text."""
        around = self._around
        line = around.typed + text
        faults = 0
        if around.closing_tag:
            return abs(around.unpaired_tags(line))
        if mark := around.closing_mark:
            # One between spaces is a bullet or an operator, and one inside a word is part of it.
            plain = re.sub(r"\\.|(?<!\S)\*(?!\S)|(?<=[^\W_])_(?=[^\W_])", " ", line)
            runs = re.findall(f"{re.escape(mark[0])}+", plain)
            return runs.count(mark) % 2 if runs != [mark * 2] else 0
        ahead = around.rest[:4]
        if around.cursor.literal:
            ahead = ahead.partition(around.cursor.stack[-1].closer)[0]
        for closer in set(ahead):
            if closer == ">" or (around.in_text and closer in _OPENER_OF):
                plain = _NOT_ANGLE_BRACKETS.sub(" ", line)
                faults += abs(plain.count(_OPENER_OF[closer]) - plain.count(closer))
            elif closer in '"`' and (around.dialect.prose or around.cursor.commented):
                faults += line.count(closer) % 2
        return faults


@lru_cache(maxsize=64)
def _read_below(
    dialect: Dialect, opened: tuple[Opener, ...], first_row: int, level: int, lines: tuple[str, ...]
) -> tuple[Lexer, int]:
    """Pairs open brackets with the closers below, by indentation where counting cannot tell.

    Also gives the closers that are indented too far to close anything. Most keys change none of
    the arguments, so the lexer is shared and must only be read.
    """
    lexer = Lexer(dialect, list(opened), first_row, indent=level)
    extra = 0
    for line in lines:
        if not line.strip():
            continue
        if not lexer.literal and not is_label(line) and not _is_comment(dialect, line):
            start = line.lstrip()[0]
            indent = indent_of(line)
            stack = lexer.stack
            while stack and stack[-1].row < first_row and _is_left(stack[-1], line, indent):
                lexer.abandoned.append(stack.pop())
            is_old = bool(stack) and stack[-1].row < first_row
            if start == "}" and is_old and indent > stack[-1].indent:
                extra += 1
                line = line.replace("}", " ", 1)
        lexer.read(line)
    return lexer, extra


def _is_comment(dialect: Dialect, line: str) -> bool:
    """Whether it is a comment at the margin, where editors put code that is switched off."""
    return line.startswith("/*") or bool(re.match(dialect.line_comment or "(?!)", line))


def _is_left(opener: Opener, line: str, indent: int) -> bool:
    """Whether a line lies outside the bracket, which was therefore never closed."""
    if opener.literal or opener.flat:
        return False
    # A callback's `end)` stands where its call began.
    is_attached = line.lstrip().startswith("{") or is_closing(line) or is_clause(line)
    return indent < opener.indent or (indent == opener.indent and not is_attached)
