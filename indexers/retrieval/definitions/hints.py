"""Turns the places that an editor's language server has named into definitions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from textwrap import dedent

from indexers.context import Hint, Snippet
from indexers.languages import language_of
from indexers.outline import Definition, outline_of
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.view import View
from indexers.syntax.indentation import margin

_LINES_WITHOUT_GRAMMAR = 4
_MAX_LINE = 100_000


@dataclass(slots=True)
class Meaning:
    """What the editor says that a name near the cursor is."""

    definitions: list[Definition] = field(default_factory=list)
    types: list[Definition] = field(default_factory=list)


def meanings_of(hints: Sequence[Hint], view: View, cursor: Cursor) -> dict[str, Meaning]:
    """By name. The view learns of the files that only the editor has."""
    for path in dict.fromkeys(hint.location for hint in hints):
        language = language_of(path)
        is_kin = language and cursor.language and language.family == cursor.language.family
        if is_kin and path != cursor.path and not view.definitions_in(path).all:
            excerpts = [hint for hint in hints if hint.location == path]
            view.add_excerpts(path, outline_of(path, _pieced_together(excerpts), language))
    meanings: dict[str, Meaning] = {}
    for hint in hints:
        there = [each for each in view.definitions_in(hint.location).all if each.line == hint.line]
        wanted = [
            each for each in there if (each.is_type if hint.is_type else each.name == hint.name)
        ]
        if wanted:
            meaning = meanings.setdefault(hint.name, Meaning())
            (meaning.types if hint.is_type else meaning.definitions).append(wanted[0])
    return meanings


def hints_as_snippets(hints: Sequence[Hint], view: View, cursor: Cursor) -> Iterator[Snippet]:
    """For a language whose definitions Midline cannot read."""
    if cursor.language is not None:
        return
    files = {path: view.text_of(path).split("\n") for path in {hint.location for hint in hints}}
    for hint in hints:
        stored = files[hint.location][hint.line :]
        excerpt = stored if any(stored) else _own_lines(hint)
        lines = takewhile(str.strip, excerpt[:_LINES_WITHOUT_GRAMMAR])
        reason = f"where the editor says that `{hint.name}` is defined"
        yield Snippet(hint.location, "\n".join(lines), reason)


def _pieced_together(hints: list[Hint]) -> str:
    """A file with each excerpt on its own lines, and nothing else."""
    lines: list[str] = []
    for hint in sorted(hints, key=lambda hint: hint.line):
        if len(lines) <= hint.line <= _MAX_LINE:
            lines += [""] * (hint.line - len(lines)) + _own_lines(hint)
    return "\n".join(lines)


def _own_lines(hint: Hint) -> list[str]:
    """Up to the end of the block that the excerpt starts in, moved to the margin."""
    lines = hint.text.split("\n")
    indent = margin(lines[0])
    inside = takewhile(lambda line: line.startswith(indent) or not line.strip(), lines)
    return dedent("\n".join(inside)).split("\n")
