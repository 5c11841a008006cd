"""What Midline knows about one language. `queries/README.md` describes its queries."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from indexers.languages import grammars
from indexers.languages.dialect import UNKNOWN, Dialect

if TYPE_CHECKING:
    import tree_sitter

EVERYTHING = "*"
# The module of `export { a as b }`, which gives one of the file's own names another.
OWN_FILE = "#"


class Import(NamedTuple):
    # Parts joined by slashes; a relative module begins with a dot.
    module: str
    # A name in that module, EVERYTHING, or nothing for the module itself.
    name: str = ""
    # What the importing file calls it.
    alias: str = ""


@dataclass(frozen=True, slots=True)
class Embedding:
    """How a file holds code in other languages."""

    # In `queries/injections`.
    query: str
    # A pattern for what ends a block of such code.
    closer: str
    # Text that ends any block, so that the lines above a cursor parse alone.
    ending: str = ""
    # The language of the code that the next two patterns find.
    script: str = ""
    # A pattern whose group is a block that the grammar does not know.
    front_matter: str = ""
    # A pattern whose one matched group is an expression in the markup.
    expressions: str = ""
    # A pattern that the file must have, or else those expressions cannot see the script's names.
    shares_script: str = ""
    # A pattern whose one matched group lists variables that the markup declares.
    variables: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Language:
    name: str
    extensions: tuple[str, ...] = ()
    # The grammar's module and the function in it.
    grammar: str = ""
    # In `queries/definitions`.
    queries: tuple[str, ...] = ()
    read_import: Callable[[str], Iterable[Import]] = lambda _: ()
    # Languages of one family can use each other's definitions.
    family: str = ""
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
    # Whether a file may use the top-level names of any other with no import of its own.
    global_names: bool = False
    # Whether a call may name its function's parameters.
    keyword_arguments: bool = False
    # A pattern for macros that the grammar would trip over. They are read as spaces.
    macros: bytes = b""
    dialect: Dialect = UNKNOWN
    # In `queries/scopes`. Without them, no rename is offered.
    scopes: tuple[str, ...] = ()
    embedding: Embedding | None = None

    @property
    def has_grammar(self) -> bool:
        return grammars.is_installed(self.grammar)

    @property
    def is_programming(self) -> bool:
        """Whether its files define names, as opposed to holding data, markup or prose."""
        return bool(self.queries or (self.embedding and self.embedding.script))

    def parse(self, source: bytes, edited: tree_sitter.Tree | None = None) -> tree_sitter.Tree:
        """Only if it `has_grammar`."""
        return grammars.parse(self.grammar, source, edited)

    def parse_in_time(self, source: bytes) -> tree_sitter.Tree | None:
        """None if it has no grammar, or the source is so malformed that it takes too long."""
        return grammars.parse_in_time(self.grammar, source) if self.has_grammar else None

    def matches(self, source: bytes) -> tuple[list[grammars.Captures], bool]:
        """The matches of the definitions query, and whether the source has syntax errors."""
        if self.macros:
            source = re.sub(self.macros, lambda found: b" " * len(found[0]), source)
        if not self.queries or (tree := self.parse_in_time(source)) is None:
            return [], False
        found = grammars.matches(self.grammar, "definitions", self.queries, tree)
        return found, tree.root_node.has_error
