"""One file's scopes, declarations and uses of names."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from indexers.languages import Language
from indexers.languages.language import Import

if TYPE_CHECKING:
    from tree_sitter import Node

    from indexers.languages.grammars import Captures

# Follows the name of a function that only a call can mean, as a Java method's.
CALL = "()"
# Kinds of declaration that make a variable only where none of that name is visible.
ASSIGNMENTS = ("assigned", "global")
TYPE_SCOPES = ("class", "namespace", "record")
FUNCTION_SCOPES = ("function", "method", "isolated")


@dataclass(slots=True, eq=False)
class Scope:
    file: FileNames
    # "file", "block", "outside", or one of TYPE_SCOPES or FUNCTION_SCOPES.
    kind: str
    node: Node
    parent: Scope | None
    # Its `@base`, `@owner` and `@result`.
    captures: Captures = field(default_factory=dict)
    # What a type declares, or else its variables, by name and in order.
    names: dict[str, list[Declaration]] = field(default_factory=dict)
    # Names that it takes from the scopes around it, as after Python's `nonlocal`.
    outer_names: set[str] = field(default_factory=set)
    # A function's parameters, each a name or a pattern, and what it returns.
    parameters: list[Node] = field(default_factory=list)
    returned: list[Node] = field(default_factory=list)
    # The name of the class or function that it is the body of.
    name: str = ""

    def nearest(self, kinds: tuple[str, ...]) -> Scope:
        """Itself or one around it. The file's, if there is no other."""
        scope = self
        while scope.parent and scope.kind not in kinds:
            scope = scope.parent
        return scope


@dataclass(slots=True, eq=False)
class Occurrence:
    """A name as it stands in one place."""

    file: FileNames
    name: str
    start: int
    node: Node
    # The capture that says what it is, such as "use" or "member". Empty if it only declares.
    role: str = ""
    captures: Captures = field(default_factory=dict)
    declaration: Declaration | None = None
    # In `{ title }`, the name is both a variable and this key.
    key: Declaration | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.name)


@dataclass(slots=True, eq=False)
class Declaration:
    occurrence: Occurrence
    scope: Scope
    # Its name, followed by CALL where functions have names of their own.
    key: str
    # What follows `name.` in its capture, or "key", "import", "alias" or "".
    kind: str
    captures: Captures
    visible_from: int = 0

    @property
    def file(self) -> FileNames:
        return self.scope.file

    @property
    def is_variable(self) -> bool:
        is_definition = "function" in self.captures or "class" in self.captures
        return not is_definition and self.kind not in ("import", "alias")


@dataclass(slots=True, eq=False)
class FileNames:
    path: str
    language: Language
    text: str
    occurrences: dict[str, list[Occurrence]] = field(default_factory=dict)
    # These three go by a node's id.
    by_node: dict[int, Occurrence] = field(default_factory=dict)
    scopes: dict[int, Scope] = field(default_factory=dict)
    # The captures of the matches about an expression, a type or a pattern.
    facts: dict[int, Captures] = field(default_factory=dict)
    imports: list[Import] = field(default_factory=list)
    # The imports of each statement, by its node's id.
    statements: dict[int, list[Import]] = field(default_factory=dict)
    # Names that are only for other files, as after `export { a as b }`.
    exports: dict[str, list[Declaration]] = field(default_factory=dict)
    # Members that are declared outside their type, as Go's methods are.
    extensions: dict[str, list[Declaration]] = field(default_factory=dict)
    # Nodes by their capture: "default", "exports" and "exported".
    marked: Captures = field(default_factory=dict)
    # Where a variable is known to have a narrower type, by its name.
    narrowings: dict[str, list[Captures]] = field(default_factory=dict)
    # The offsets at which the innermost scope changes, and the scope from each on.
    edges: list[int] = field(default_factory=list)
    innermost: list[Scope] = field(default_factory=list)

    @property
    def top(self) -> Scope:
        return self.innermost[0]

    def scope_at(self, offset: int) -> Scope:
        return self.innermost[bisect_right(self.edges, offset) - 1]

    def text_of(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def imports_around(self, node: Node | None) -> list[Import]:
        """Those of the import statement that a node is in."""
        while node is not None and node.id not in self.statements:
            node = node.parent
        return self.statements[node.id] if node else []

    def occurrence_at(self, offset: int) -> Occurrence | None:
        """The name that has the character at this offset."""
        node = self.top.node.descendant_for_byte_range(offset, offset + 1)
        while node is not None and node.id not in self.by_node and node.child_count < 3:
            node = node.parent
        found = self.by_node.get(node.id) if node else None
        return found if found and found.start <= offset < found.end else None
