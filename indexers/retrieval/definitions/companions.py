"""Modules that the open file is about, though it may not have imported them yet."""

import posixpath
import re
from collections import Counter
from itertools import accumulate

from indexers.files.locations import shared_depth
from indexers.languages.language import Import
from indexers.names import Chain, words_of
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.view import View

_TEST_NAME = re.compile(r"test_(.+)|(.+?)(?:[._-](?:test|spec)s?|Tests?|Spec)")
_IMPORT_START = re.compile(r"\s*(?:import\b|from\b|export\s+(?:type\s+)?\{|(?:pub )?use\b)")
_VIEW = re.compile(r"(?:^|/)app/views/(?:.+/)?([^/]+)/[^/]+$")
_MAX_NEIGHBOURS = 30
_STATEMENT_LINES = 30
_AT_CURSOR = "name_at_the_cursor"


def files_under_test(view: View, cursor: Cursor) -> list[str]:
    stem = posixpath.splitext(posixpath.basename(cursor.path))[0]
    if not (found := _TEST_NAME.fullmatch(stem)):
        return []
    name = found[1] or found[2]
    paths = {path for _, path in view.modules(name, by_ending=True)}
    paths |= {each.path for each in view.named(name) if each.is_type}
    folders = set(cursor.path.split("/")[:-1])

    def nearness(path: str) -> tuple[int, int, int]:
        n_shared_names = len(folders.intersection(path.split("/")[:-1]))
        return n_shared_names, shared_depth(path, cursor.path), -len(path)

    return sorted(sorted(paths - {cursor.path}), key=nearness)[-1:]


def usual_bases(view: View, cursor: Cursor) -> Counter[Chain]:
    """How many of the classes in the open file's folder have each base or mixin."""
    paths = view.reader.files_in(posixpath.dirname(cursor.path), _MAX_NEIGHBOURS)
    definitions = [each for path in paths for each in view.definitions_in(path).all]
    return Counter(base for each in definitions if each.kind == "class" for base in each.types)


def controller_behind(path: str) -> str:
    """The class whose instance variables a template sees, by Rails' convention."""
    found = _VIEW.search(path)
    if found is None:
        return ""
    name = "".join(word.title() for word in words_of(found[1]))
    return name if name.endswith("Mailer") else f"{name}Controller"


def import_being_typed(cursor: Cursor) -> Import | None:
    """The statement whose list of names the cursor is in."""
    if cursor.language is None:
        return None
    first = max(0, cursor.line - _STATEMENT_LINES)
    above = [*cursor.lines[first : cursor.line], cursor.typed]
    starts = [row for row, line in enumerate(above) if _IMPORT_START.match(line)]
    if not starts:
        return None
    before = "\n".join(above[starts[-1] :])
    # A statement goes on to the next line only inside its brackets.
    depths = list(accumulate(_brackets_opened(line) for line in above[starts[-1] :]))
    if min(depths[:-1], default=1) <= 0:
        return None
    is_open = depths[-1] > 0
    rest = cursor.lines[cursor.line][len(cursor.typed) :]
    below = cursor.lines[cursor.line + 1 :][:_STATEMENT_LINES] if is_open else []
    statement = "\n".join([before.lstrip() + _AT_CURSOR + rest, *below])
    items = cursor.language.read_import(statement)
    return next((item for item in items if _AT_CURSOR in item.name), None)


def _brackets_opened(line: str) -> int:
    return line.count("{") + line.count("(") - line.count("}") - line.count(")")
