"""A bounded view of the document around the cursor, lexed once and shared by the rules."""

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from completion.suggest.cleanup.lines import ends_with_operator, is_header, is_label
from completion.suggest.cleanup.setting import setting_of
from completion.suggest.cleanup.site import Site
from indexers.languages.dialect import REGEX, Dialect
from indexers.syntax.indentation import indent_of
from indexers.syntax.lexer import Lexer, Opener, literals_open_after

_CHARACTERS = 2000
_LINES = 40
# Beyond this much text above the view, whether a literal is open there is guessed.
_MOST_UNSEEN = 100_000
_ONLY_CLOSERS = re.compile(r"""[\s)\]}>"'`;,:{]*""")
_MARK = re.compile(r"([$*_~])\1{0,2}")
_CLOSING_TAG = re.compile(r"</([\w.:-]*)>")
_OPENS_TAG = re.compile(r"(?:<[\w.:-]*|<[A-Za-z].*[^=/-]|^\s*)>[^<>{]*$")
_BEFORE_OPENING_QUOTE = re.compile(r"(?:[=(,:\[+]|\breturn)\s*[rbfu]{0,2}\Z", re.IGNORECASE)
_AFTER_CLOSING_QUOTE = re.compile(r" *(?:[,;)\]}]|% |\.\w+\(|$)", re.MULTILINE)


class _Above(NamedTuple):
    lexer: Lexer
    previous_code: str
    previous_indent: int
    code_rows: frozenset[int]


@lru_cache(maxsize=16)
def _read_above(dialect: Dialect, lines: tuple[str, ...], opened: tuple[Opener, ...]) -> _Above:
    """Most keys change none of these lines. The lexer is shared, so it is only ever forked."""
    lexer = Lexer(dialect, list(opened), row=-len(lines))
    previous_code = ""
    previous_indent = 0
    code_rows = set()
    for row, line in enumerate(lines):
        if not lexer.literal:
            code_rows.add(row)
        lexer.read(line)
        if lexer.code and not line.lstrip().startswith(("#", "*", "/*")):
            previous_code = lexer.code
            previous_indent = lexer.indent
    return _Above(lexer, previous_code, previous_indent, frozenset(code_rows))


class Surroundings:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.setting = setting = setting_of(site)
        self.dialect = setting.dialect
        start = max(setting.start, len(site.prefix) - _CHARACTERS)
        above = site.prefix[start:].split("\n")
        if start > setting.start and len(above) > 1:
            del above[0]
        below = site.suffix[:_CHARACTERS].split("\n")
        self.typed = above.pop()
        """The cursor's line, up to the cursor."""
        self.rest = below.pop(0)
        """The cursor's line, from the cursor."""
        self.above = above[-_LINES:]
        self.below = below[:_LINES]
        if closer := setting.closer:
            ends = (row + 1 for row, line in enumerate(self.below) if closer.search(line))
            self.below = self.below[: next(ends, None)]

        read = _read_above(self.dialect, tuple(self.above), tuple(self._literal_open_at_top()))
        self.line_start = read.lexer
        self.previous_code = read.previous_code
        """The nearest line of code above the cursor's."""
        self.previous_indent = read.previous_indent
        self.code_rows = read.code_rows
        """The indices in `above` of the lines that do not start inside a literal."""
        self.cursor = self.line_start.fork()
        self.cursor.read_unfinished(self.typed)

        self.in_text = self.dialect.prose or self.cursor.commented or bool(self.cursor.literal)
        """Whether the cursor is in prose, a comment or a string."""
        self.starts_line = not self.typed.strip()
        closing = _CLOSING_TAG.match(self.rest) if self.dialect.has_tags else None
        self.closing_tag = closing[0] if closing and f"<{closing[1]}" in self.typed else ""
        """One right after the cursor, which an editor has added for a tag on this line."""
        others = _CLOSING_TAG.sub("", self.rest) if self.closing_tag else self.rest
        others = others.removeprefix(self.closing_mark).rstrip(".") if self.closing_mark else others
        self.rest_is_code = _ONLY_CLOSERS.fullmatch(others) is None
        self.pushes_line = self.starts_line and self.rest_is_code
        """Whether whole lines would go in above the cursor's own."""

    @cached_property
    def closing_mark(self) -> str:
        """In prose, the mark right after the cursor that ends emphasis or mathematics."""
        found = _MARK.match(self.rest) if self.dialect.prose else None
        return found[0] if found and found[0] in self.typed else ""

    @cached_property
    def in_markup(self) -> bool:
        """Whether the cursor is between tags, where sentences belong."""
        if not self.dialect.has_tags or self.in_text:
            return False
        level = indent_of(self.typed)
        outer = [line for line in self.above if line.strip() and indent_of(line) < level]
        holder = outer[-1] if outer else ""
        is_script = holder.lstrip().startswith(("<script", "<style"))
        is_child = not is_script and bool(_OPENS_TAG.search(holder[-200:]))
        return is_child or bool(self.closing_tag)

    @property
    def announces_code(self) -> bool:
        """Whether the last line before the cursor opens a block, or is a comment."""
        last = next((line for line in reversed([*self.above, self.typed]) if line.strip()), "")
        is_comment = re.match(self.dialect.line_comment or "(?!)", last.lstrip()) is not None
        return is_comment or last.rstrip().endswith(("*/", '"""')) or self.is_header(last.rstrip())

    def unpaired_tags(self, text: str) -> int:
        """How many more times `text` opens the tag of `closing_tag` than it closes it."""
        name = re.escape(self.closing_tag[2:-1])
        opened = re.findall(rf"<{name}(?:>|\s(?:=>|[^>])*+(?<!/)>)", text)
        return len(opened) - text.count(self.closing_tag)

    def ends_with_operator(self, code: str) -> bool:
        return ends_with_operator(code) and not (self.in_markup and code.endswith((".", "?")))

    @cached_property
    def following(self) -> list[str]:
        """The lines that a multi-line suggestion would be followed by, without blank ones."""
        lines = [self.typed + self.rest, *self.below] if self.pushes_line else self.below
        return [line.rstrip() for line in lines if line.strip()]

    @cached_property
    def next_line(self) -> str:
        """The first following line whose indentation shows its nesting, if there is one."""
        return next((line for line in self.following if not line.startswith("#")), "")

    @cached_property
    def next_code(self) -> str:
        """The first line below that is neither blank nor a comment, without its margin."""
        lines = (line.strip() for line in self.below)
        comment = self.dialect.line_comment or "(?!)"
        return next((line for line in lines if line and not re.match(comment, line)), "")

    @cached_property
    def lowest_indent(self) -> int:
        """Brackets opened at this indentation or deeper are in view; others may not be."""
        lines = [line for line in (*self.above, self.typed) if line.strip() and not is_label(line)]
        return min(map(indent_of, lines), default=indent_of(self.typed))

    def is_new(self, opener: Opener) -> bool:
        """Whether the suggestion opened it."""
        return (opener.row, opener.column) >= (0, len(self.typed))

    def is_header(self, code: str) -> bool:
        if self.dialect.prose or (self.in_markup and not code.endswith(("{", "(", "["))):
            return False
        return is_header(code, self.dialect.keyword_blocks)

    def lex(self, text: str) -> Lexer:
        """The state after the line on which `text`, inserted at the cursor, ends."""
        lexer = self.line_start.fork()
        for line in (self.typed + text).split("\n"):
            lexer.read(line)
        return lexer

    def open_after(self, text: str) -> list[Opener]:
        """What is open right after `text`, inserted at the cursor."""
        *finished, last = (self.typed + text).split("\n")
        lexer = self.line_start.fork()
        for line in finished:
            lexer.read(line)
        lexer.read_unfinished(last)
        return lexer.stack

    def wrote_closer(self, text: str) -> bool:
        """Whether `text` itself closes the bracket or quote last opened on the cursor's line."""
        opened = [opener for opener in self.cursor.stack if opener.row == 0]
        return bool(opened) and opened[-1] not in self.open_after(text)

    def _literal_open_at_top(self) -> list[Opener]:
        before = "\n".join([*self.above, self.typed])
        unseen = self.site.prefix[self.setting.start : len(self.site.prefix) - len(before)]
        # A client's window may start anywhere, but seldom at the margin inside a literal.
        starts_in_code = self.setting.start > 0 or not self.site.prefix[:1].isspace()
        # One regular expression that is misread would spoil all the text below it.
        is_readable = REGEX not in self.dialect.atoms and len(unseen) < _MOST_UNSEEN
        if starts_in_code and is_readable and (unseen or self.dialect.keyword_blocks):
            opened = literals_open_after(self.dialect, unseen)
            return [opener._replace(row=-len(self.above) - 1) for opener in opened]
        text = before + "\n".join([self.rest, *self.below])
        for literal in self.dialect.literals:
            if not literal.multiline or literal.closer not in ('"""', "'''", "`", "*/"):
                continue
            at = text.find(literal.closer)
            if at >= 0 and _closes_unseen(self.dialect, text, at, literal.closer, len(before)):
                return [Opener(literal.closer, -len(self.above) - 1, 0, 0, literal)]
        return []


def _closes_unseen(dialect: Dialect, text: str, at: int, closer: str, cursor: int) -> bool:
    """Whether the first delimiter in view ends a literal that began above the view."""
    before = text[:at]
    after = at + len(closer)
    line = before[before.rfind("\n") + 1 :]
    if at >= cursor and re.search(r"[;{]$|^\s*(?:def|class) .*:$", before, re.MULTILINE):
        return False
    if closer == "*/":
        return "/*" not in before and not re.search(r"""["'`/]""", line + text[after : after + 1])
    if re.search(dialect.line_comment or "(?!)", line) or line.lstrip().startswith(("*", "/*")):
        return False
    if all(not row.strip() or row.startswith("#") for row in before.split("\n")):
        return False
    if _BEFORE_OPENING_QUOTE.search(before[-200:]) or line.count('"') % 2 or line.endswith("'"):
        return False
    if closer == "`" and (line[-1:].isalnum() and text[after : after + 1] == "\n"):
        return False  # A tagged template.
    return _AFTER_CLOSING_QUOTE.match(text, after) is not None
