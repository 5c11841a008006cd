"""What the open document says about the cursor, however broken the code around it is."""

import re
from collections import Counter
from functools import cached_property, lru_cache

from indexers.context import Query
from indexers.files.secrets import redact
from indexers.files.skips import MAX_FILE_BYTES
from indexers.languages import Language, language_of
from indexers.languages.scripting.python import PYTHON
from indexers.names import IDENTIFIER, Chain, chains_in, pairs_in, receiver_before
from indexers.outline import Definition, Outline, Span, outline_of
from indexers.syntax.indentation import indent_of
from indexers.syntax.lexer import closers_after
from indexers.syntax.regions import code_at, code_of

_OPEN_TAG = re.compile(r"""(?<![\w.])<([A-Z]\w*+|\w++(?:-\w++)++)\s(?:=>|"[^"]*+"|[^<>])*+\Z""")
_JINJA_TAG = re.compile(r"\{%-? (?:block|extends|load|if|for|include)\b")
# Parsing holds the GIL, so a huge document is read only at its top and around the cursor.
_MAX_PARSED_LINES = 3000
_HEAD_LINES = 300
_MAX_LINE_CHARS = 2000
_N_USUAL_RECEIVERS = 16
_NEARBY_LINES = 30


class Cursor:
    def __init__(self, query: Query, path: str, language: Language | None) -> None:
        offset = min(max(query.cursor, 0), len(query.text))
        self.path = path
        self.line = query.text.count("\n", 0, offset)
        self.lines = _readable_lines(query.text, self.line)
        language, parsed = _code_around(language, self.lines, self.line)
        self.language = language
        self.typed = storable(query.text[query.text.rfind("\n", 0, offset) + 1 : offset][-400:])
        self.receiver = receiver_before(self.typed)
        partial = re.search(r"(?<!\w)[^\W\d]\w*$", self.typed)
        self.partial = partial[0] if partial else ""
        self.first_visible = query.text.count("\n", 0, max(query.window_start, 0))
        self.last_visible = query.text.count("\n", 0, query.window_end)
        self.outline = _outline(path, "\n".join(parsed), language)
        self._above = self.outline
        if self.outline.has_errors and language is not None:
            # Errors can swallow the enclosing blocks, which the text above alone still shows.
            above = _closed("\n".join(parsed[: self.line]), self._indent(), language)
            self._above = _outline(path, above, language)
            self.outline = _merged(self._above, self.outline, self.line)
        self.enclosing = [span.definition for span in self._above.blocks if self._is_inside(span)]
        self.local_names = self._local_names()
        self._code = code = self._code_lines()
        self.uses_above = _count_names(code[: self.line])
        self.uses_below = _count_names(code[self.line + 1 :])
        # What the file puts before a dot, most often first.
        receivers = Counter(receiver for receiver, _ in pairs_in("\n".join(code)))
        self.usual_receivers = [name for name, _ in receivers.most_common(_N_USUAL_RECEIVERS)]
        self.used_in_window = _count_names(code[self.first_visible : self.line])

    @cached_property
    def nearby_chains(self) -> dict[Chain, float]:
        """Each chain written near the cursor, and each start of one, with how near it is."""
        nearness: dict[Chain, float] = {}
        lines = [self.typed, *self.lines_above(_NEARBY_LINES)]
        for distance, line in [*enumerate(lines), *enumerate(self.lines_below(4), 2)]:
            for chain in chains_in(line):
                for length in range(1, len(chain) + 1):
                    known = nearness.get(chain[:length], 0.0)
                    nearness[chain[:length]] = max(known, 1 / (1 + distance / 3))
        return nearness

    @cached_property
    def open_tag(self) -> str:
        """The component whose attributes the cursor is among, if any."""
        if self.language is None or self.language.family != "javascript":
            return ""
        found = _OPEN_TAG.search("\n".join([*reversed(self.lines_above(8)), self.typed]))
        parts = found[1].split("-") if found else []
        return "".join(part[0].upper() + part[1:] for part in parts)

    def is_visible(self, definition: Definition) -> bool:
        """Whether the prompt shows this definition anyway."""
        in_window = self.first_visible <= definition.line <= self.last_visible
        return in_window and definition.path == self.path

    def out_of_view(self) -> list[tuple[int, list[str]]]:
        """The code above and below what the prompt shows, each with its first line's number."""
        below = max(self.last_visible, self.line) + 1
        return [(0, self._code[: self.first_visible]), (below, self._code[below:])]

    def lines_above(self, count: int) -> list[str]:
        """Lines that are not blank, nearest first."""
        nearby = self.lines[max(0, self.line - 3 * count) : self.line]
        return [line for line in reversed(nearby) if line.strip()][:count]

    def lines_below(self, count: int) -> list[str]:
        nearby = self.lines[self.line + 1 : self.line + 1 + 3 * count]
        return [line for line in nearby if line.strip()][:count]

    def _indent(self) -> int:
        line = self.lines[self.line]
        if not line:
            # An empty line belongs to the code that touches it, or else to the code that follows.
            touching = self.lines[self.line - 1] if self.line else ""
            line = touching if touching.strip() else next(iter(self.lines_below(1)), "")
            return indent_of(line) + touching.rstrip().endswith(":")
        return indent_of(line)

    def _is_inside(self, span: Span) -> bool:
        if span.first_line > self.line:
            return False
        if self.line <= span.last_line:
            return True
        if self.language is None or self.language.blocks != "indentation":
            return False
        # An indented block ends at its last statement, but the user may be adding another.
        follows = not any(line.strip() for line in self.lines[span.last_line + 1 : self.line])
        return follows and self._indent() > indent_of(self.lines[span.first_line])

    def _local_names(self) -> dict[str, list[Definition]]:
        """The bindings of each name in scope, latest first."""
        found: dict[str, list[Definition]] = {}
        for span in reversed(self._above.local_names):
            if span.definition.line <= self.line and self._is_inside(span):
                found.setdefault(span.definition.name, []).append(span.definition)
        return found

    def _code_lines(self) -> list[str]:
        """The lines with imports and comments emptied, since those do not use a name."""
        comment = (self.language.line_comment if self.language else "#", "*", "/*")
        code = ["" if line.lstrip().startswith(comment) else line for line in self.lines]
        for first, statement in self.outline.import_statements:
            for line in range(first, min(first + statement.count("\n") + 1, len(code))):
                code[line] = ""
        return code


def storable(text: str) -> str:
    """The text without lone surrogates, which JSON can carry but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


_outline = lru_cache(maxsize=8)(outline_of)


def _readable_lines(text: str, line: int) -> list[str]:
    lines = text.split("\n")
    first = max(_HEAD_LINES, line - _MAX_PARSED_LINES)
    last = line + _MAX_PARSED_LINES // 4
    # Starting at the margin keeps the blocks whole.
    while first > _HEAD_LINES and first < line - 200 and not lines[first][:1].isalpha():
        first += 1
    width = _MAX_LINE_CHARS if len(text) <= MAX_FILE_BYTES else 200
    kept = [
        "" if _HEAD_LINES <= number < first else each[:width]
        for number, each in enumerate(lines[:last])
    ]
    return redact(storable("\n".join(kept))).split("\n")


def _code_around(
    language: Language | None, lines: list[str], line: int
) -> tuple[Language | None, list[str]]:
    """The programming language on a line, if any, and the lines with all others blanked."""
    if language and language.embedding:
        text = "\n".join(lines)
        # The line's end, or else its middle, where the line closes what it opens: `<%= total %>`.
        start = len("\n".join(lines[:line])) + bool(line)
        found = [code_at(language, text, start + len(lines[line]) // share) for share in (1, 2)]
        found.append(code_of(language, text, language.family) or found[0])
        code = next((each for each in found if each.language.queries), None)
        if code:
            return code.language, code.text.split("\n")
        # Markup alone still uses components, or in Django's templates Python's objects.
        host = PYTHON if _JINJA_TAG.search(text) else language_of(None, language.embedding.script)
        return (host, [""] * len(lines)) if host else (None, lines)
    return language if language and language.queries else None, lines


def _closed(text: str, indent: int, language: Language) -> str:
    """The lines above the cursor, and on the cursor's line whatever closes their open blocks."""
    closers = closers_after(language.dialect, text)
    ending = "".join(closers)
    if language.blocks == "indentation":
        ending = ending or f"{' ' * indent}pass"
    elif language.blocks == "end":
        margins = [indent]
        for line in reversed(text.split("\n")):
            if line.strip() and indent_of(line) < margins[-1]:
                margins.append(indent_of(line))
        ending += " end" * (len(margins) - 1 - len(closers))
    return f"{text}\n{ending}\n"


def _merged(above: Outline, whole: Outline, line: int) -> Outline:
    below = [definition for definition in whole.definitions if definition.line >= line]
    return Outline(
        module=max(above.module, whole.module, key=len),
        imports=list(dict.fromkeys(above.imports + whole.imports)),
        import_statements=sorted(dict(above.import_statements + whole.import_statements).items()),
        definitions=above.definitions + below,
    )


def _count_names(lines: list[str]) -> Counter[str]:
    return Counter(IDENTIFIER.findall("\n".join(lines)))
