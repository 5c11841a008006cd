"""Asks the grammar whether a suggestion breaks the code."""

from functools import cached_property, lru_cache

from tree_sitter import Node

import indexers
from completion.suggest.cleanup.balance import Balance
from completion.suggest.cleanup.lines import is_clause, is_closing, is_label
from completion.suggest.cleanup.setting import MAGIC_LINE
from completion.suggest.cleanup.site import Site
from completion.suggest.cleanup.surroundings import Surroundings
from indexers.languages.dialect import Dialect
from indexers.syntax.indentation import indent_of
from indexers.syntax.lexer import Lexer, Opener

_CLASS_FRAME = ("class A {\n", "\n}")
_LANGUAGES_WITH_METHODS = {
    "javascript",
    "typescript",
    "tsx",
    "csharp",
    "java",
    "php",
    "cpp",
    "dart",
}


def adds_syntax_error(site: Site, text: str, replaces: int = 0) -> bool | None:
    """Whether the document has more errors with the suggestion than without; None if unknown.

    This parses all of the site twice, so it is for measuring and not for the keystroke path.
    """
    language = indexers.language_of(site.location, site.language)
    if language is None or not language.has_grammar:
        return None

    def errors(source: str) -> int:
        return _count_errors(language.parse(_encode(source)).root_node)

    after = errors(site.prefix + text.replace("\r\n", "\n") + site.suffix[replaces:])
    return after > 0 and after > errors(site.prefix + site.suffix)


class Excerpt:
    """The outermost statement in view around the cursor, completed so that it parses alone."""

    def __init__(self, around: Surroundings, balance: Balance) -> None:
        self._around = around
        self._balance = balance
        self._language = around.setting.language

    def parses(self, text: str, replaces: int = 0) -> bool:
        """True proves the suggestion sound. False proves nothing until another edit gets True."""
        # Any text is sound as prose or markup, so their grammars prove nothing.
        if not self._language.has_grammar or self._language.embedding:
            return False
        around = self._around
        above, below = self._extent
        edited = "\n".join([text + around.rest[replaces:], *below])
        source = "\n".join([*above, around.typed + edited])
        if around.setting.closer and (end := around.setting.closer.search(source)):
            source = source[: end.start()]
        elif len(below) == len(around.below) and around.following:
            source += self._closers_out_of_view(text + around.rest[replaces:])
        if around.dialect.has_magics:
            source = MAGIC_LINE.sub(r"\1pass", source)
        frames = [("", "")]
        if self._language.name in _LANGUAGES_WITH_METHODS and indent_of(source):
            frames.insert(0, _CLASS_FRAME)
        opening = "<?php\n" if self._language.name == "php" and "<?" not in source else ""
        for head, foot in frames:
            framed = opening + head + source + foot + "\n"
            if around.site.reparser.is_sound(self._language, _encode(framed)):
                return True
        return False

    @property
    def has_context(self) -> bool:
        """Whether it shows what the cursor is in; a `case` or a match arm cannot parse alone."""
        around = self._around
        depth = indent_of(around.typed)
        return not depth or any(indent_of(line) < depth for line in self._extent[0][:1])

    def is_left_by(self, text: str, replaces: int = 0) -> bool:
        """Whether the suggestion closes something that was opened above the excerpt."""
        around = self._around
        lexer = around.lex(text + around.rest[replaces:])
        outer = [opener for opener in around.cursor.stack if opener.row < -len(self._extent[0])]
        return bool(lexer.strays) or any(opener not in lexer.stack for opener in outer)

    @cached_property
    def _extent(self) -> tuple[list[str], list[str]]:
        around = self._around
        level = indent_of(around.typed)
        if around.starts_line or not _starts_statement(around.typed):
            level += 1
        first, level = _start_above(tuple(around.above), around.code_rows, level)
        opened = tuple(around.lex(around.rest).stack)
        end = _end_below(around.dialect, opened, tuple(around.below), around.next_line, level)
        return around.above[first:], around.below[:end]

    def _closers_out_of_view(self, line_end: str) -> str:
        """Closes what is open where the view ends, except what is known to be left open."""
        lexer = self._around.lex(line_end)
        unclosed = self._balance.fit(lexer).unclosed
        lexer.stack[:] = [opener for opener in lexer.stack if opener not in unclosed]
        for line in self._around.below:
            lexer.read(line)
        return "\n" + "".join(
            opener.closer for opener in reversed(lexer.stack) if opener.row >= -len(self._extent[0])
        )


# These two are asked the same at nearly every key of a line.
@lru_cache(maxsize=16)
def _start_above(lines: tuple[str, ...], code_rows: frozenset[int], level: int) -> tuple[int, int]:
    """The row of the outermost statement that holds the cursor, and its indentation."""
    first = len(lines)
    for row in reversed(range(len(lines))):
        line = lines[row]
        if row in code_rows and _starts_statement(line) and indent_of(line) < level:
            first = row
            level = indent_of(line)
    return first, level


@lru_cache(maxsize=16)
def _end_below(
    dialect: Dialect, opened: tuple[Opener, ...], lines: tuple[str, ...], next_line: str, level: int
) -> int:
    """The first row after that statement."""
    lexer = Lexer(dialect, list(opened), row=1)
    for row, line in enumerate(lines):
        # The first statement below stays, as a suggestion may be its annotation or header.
        ends_at_level = _starts_statement(line) and line.rstrip() != next_line
        is_outside = indent_of(line) < level or (indent_of(line) == level and ends_at_level)
        if line.strip() and not lexer.literal and not is_label(line) and is_outside:
            return row
        lexer.read(line)
    return len(lines)


def _starts_statement(line: str) -> bool:
    is_attached = is_closing(line) or is_clause(line) or line.lstrip().startswith(("{", "//"))
    return bool(line.strip()) and not is_attached and not is_label(line.replace("try:", "try"))


def _encode(source: str) -> bytes:
    return source.encode(errors="replace")


def _count_errors(root: Node) -> int:
    count = 0
    pending = [root]
    while pending:
        node = pending.pop()
        broken = [] if node.is_error else [child for child in node.children if child.has_error]
        count += node.has_error and not broken
        pending += broken
    return count
