"""What the text at the cursor names outside its own language: SQL tables, and sourced scripts."""

import posixpath
import re
from collections.abc import Iterator

from indexers.retrieval.cursor import Cursor
from indexers.retrieval.similar import MAX_LINE_CHARS, Passage, stored_region
from indexers.retrieval.view import View

_QUERY_LINES = 8
_MAX_TABLES = 3
_MAX_CHUNKS = 60
_MAX_LINES = 30
_MAX_SCRIPTS = 3
_SCHEMA = r"""(?:["`\[]?\w+["`\]]?\.)?["`\[]?"""
_IS_SQL = re.compile(r"\b(?:select\b|insert\s+into|update\s+\S+\s+set|delete\s+from)", re.I)
_TABLE_USE = re.compile(rf"\b(?:from|join|into|update)\s+{_SCHEMA}(\w+)", re.I)
_CREATE = r"\bcreate\s+(?:\w+\s+){0,2}table\s+(?:if\s+not\s+exists\s+)?"
_SOURCED = re.compile(r"^[ \t]*(?:source|\.)[ \t]+(?:.*[)}]\"?/|\"?\$\w+\"?/)?\"?([\w./-]+)", re.M)
_SHELL_NAME = re.compile(r"(?:function\s+[\w:-]+|[\w:-]+\s*\(\))|(?:(?:export|readonly)\s+)?\w+=.*")


def find_references(view: View, cursor: Cursor) -> list[Passage]:
    return [*_tables(view, cursor), *_sourced_scripts(view, cursor)]


def _tables(view: View, cursor: Cursor) -> Iterator[Passage]:
    near = [cursor.lines[cursor.line], *cursor.lines_below(3), *cursor.lines_above(_QUERY_LINES)]
    if not _IS_SQL.search(text := "\n".join(near)):
        return
    for name in list(dict.fromkeys(_TABLE_USE.findall(text)))[:_MAX_TABLES]:
        if passage := _creation_of(name, view, cursor):
            yield passage


def _creation_of(name: str, view: View, cursor: Cursor) -> Passage | None:
    start = re.compile(rf"{_CREATE}{_SCHEMA}{re.escape(name)}(?!\w)", re.I)
    texts = [(cursor.path, first, lines) for first, lines in cursor.out_of_view()]
    texts += [(path, 0, text.split("\n")) for path, text in view.buffers.items()]
    chunk_ids = view.reader.chunks_with_all([name, "0create", "0table"], _MAX_CHUNKS)
    regions = (stored_region(view, chunk_id) for chunk_id in chunk_ids)
    paths = {path for path, _, lines in regions if start.search("\n".join(lines))}
    # Of several migrations that make the table, the last in name is the latest.
    paths -= set(view.buffers)
    texts += [(path, 0, view.text_of(path).split("\n")) for path in sorted(paths)[-1:]]
    for path, first, lines in texts:
        for number, line in enumerate(lines):
            if start.search(line[:MAX_LINE_CHARS]):
                statement = _until_closed(lines[number : number + _MAX_LINES])
                return Passage(1.0, path, first + number, statement, 0, why=f"the table `{name}`")
    return None


def _until_closed(lines: list[str]) -> list[str]:
    kept = []
    depth = 0
    for line in lines:
        kept.append(line[:MAX_LINE_CHARS])
        depth += line.count("(") - line.count(")")
        if depth <= 0 and (")" in line or ";" in line):
            break
    return kept


def _sourced_scripts(view: View, cursor: Cursor) -> Iterator[Passage]:
    if cursor.language and cursor.language.family != "shell":
        return
    for name in _SOURCED.findall("\n".join(cursor.lines))[:_MAX_SCRIPTS]:
        for folder in (posixpath.dirname(cursor.path), ""):
            path = posixpath.normpath(posixpath.join(folder, name))
            if names := list(_names_in_script(view.text_of(path))):
                yield Passage(1.0, path, 0, names[:_MAX_LINES], 0, why="sourced by this script")
                break


def _names_in_script(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        if found := _SHELL_NAME.match(line[:MAX_LINE_CHARS]):
            yield found[0] if "=" in found[0] else f"{found[0]} {{ ... }}"
