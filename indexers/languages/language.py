"""What Midline knows about one programming language.

A language's query marks nodes with these captures:

    @class @function @variable   a definition, with its @name and perhaps its @body
    @field                       an assignment inside a method that defines a member
    @local                       a parameter or loop variable
    @extension                   a block that adds members to the type @name
    @scope                       an anonymous function
    @type @value @base @owner    a definition's type, initial value, bases or receiver
    @import @package             a whole statement
"""

from __future__ import annotations

import importlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import tree_sitter

EVERYTHING = "*"
# The module of `export { a as b }`, which gives one of the file's own names another.
OWN_FILE = "#"
_MAX_SECONDS_PER_FILE = 1.5


class Import(NamedTuple):
    # Parts joined by slashes; a relative module begins with a dot.
    module: str
    # A name in that module, EVERYTHING, or nothing for the module itself.
    name: str = ""
    # What the importing file calls it.
    alias: str = ""


@dataclass(frozen=True, slots=True)
class Language:
    name: str
    extensions: tuple[str, ...]
    # The grammar's module and the function in it.
    grammar: str
    queries: tuple[str, ...]
    read_import: Callable[[str], Iterable[Import]]
    # Languages of one family can use each other's definitions.
    family: str
    language_ids: tuple[str, ...] = ()
    line_comment: str = "//"
    blocks: Literal["braces", "indentation", "end"] = "braces"
    # What follows a function's header in place of its body.
    stub: str = ";"
    # What names a module: a file's path, its folder, or its package statement.
    modules: Literal["file", "folder", "package"] = "file"
    # Files that stand for their folder.
    folder_files: tuple[str, ...] = ()
    # Whether an import's first parts may be no folder of the repository, as in `@/ui/button`.
    prefixed_imports: bool = False
    # Whether other files may add members to a type.
    open_types: bool = False
    # Whether members are in scope without `self` or `this`.
    implicit_self: bool = False

    def parse(self, source: bytes, edited: tree_sitter.Tree | None = None) -> tree_sitter.Tree:
        import tree_sitter

        parser = tree_sitter.Parser(_load_grammar(self.grammar))
        return parser.parse(source, edited) if edited else parser.parse(source)

    def parse_in_time(self, source: bytes) -> tree_sitter.Tree | None:
        """Some malformed input takes quadratic time, so the work is cut short.

        The callback that does so also lets other threads have the GIL.
        """
        return self._parse_until(source, _lateness())

    def matches(self, source: bytes) -> tuple[list[dict[str, list[tree_sitter.Node]]], bool]:
        """The captures of each match of the query, and whether the source has syntax errors."""
        import tree_sitter

        cursor = tree_sitter.QueryCursor(_load_query(self.grammar, self.queries), match_limit=4096)
        is_late = _lateness()
        if (tree := self._parse_until(source, is_late)) is None:
            return [], False
        found = cursor.matches(tree.root_node, progress_callback=is_late)
        return [captures for _, captures in found], tree.root_node.has_error

    def _parse_until(self, source: bytes, is_late: Callable[..., bool]) -> tree_sitter.Tree | None:
        import tree_sitter

        parser = tree_sitter.Parser(_load_grammar(self.grammar))
        try:
            return parser.parse(lambda at, _: source[at : at + 4096], progress_callback=is_late)
        except ValueError:
            return None


def _lateness() -> Callable[..., bool]:
    deadline = time.thread_time() + _MAX_SECONDS_PER_FILE
    return lambda *_: time.thread_time() > deadline


@cache
def _load_grammar(grammar: str) -> tree_sitter.Language:
    import tree_sitter

    module, _, function = grammar.partition(":")
    return tree_sitter.Language(getattr(importlib.import_module(module), function)())


@cache
def _load_query(grammar: str, queries: tuple[str, ...]) -> tree_sitter.Query:
    import tree_sitter

    folder = files("indexers.languages")
    source = "\n".join((folder / f"{name}.scm").read_text(encoding="utf-8") for name in queries)
    return tree_sitter.Query(_load_grammar(grammar), source)
